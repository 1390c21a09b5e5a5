// weft-lm: flags for nn/language.
#include <weft/weft.h>

#include "cli/average.h"
#include "cli/sampling_flags.h"
#include "cli/training_flags.h"

namespace {

using namespace weft;
using cli::at_least_0;
using cli::at_least_1;

void add_corpus_flags(cli::Command& command, CorpusOptions& options) {
  cli::add_choice(command, "--format", options.format,
                  {{"auto", CorpusFormat::Auto},
                   {"text", CorpusFormat::Text},
                   {"jsonl", CorpusFormat::JsonLines}},
                  "JSON lines have a text, or a prompt and a completion");
  cli::add_encoding(command, options.encoding);
}

void add_shape_flags(cli::Command& command, LanguageConfig& config) {
  std::map<std::string, std::string> descriptions = {
      {"vocab-size", "The most tokens"},
      {"key-value-heads", "Each serves a group of heads"},
      {"history", "The tokens that a prediction sees"}};
  for (const auto& [name, size] : sizes_in(config)) {
    cli::add_count(command, "--" + name, *size,
                   *size == 0 ? "0 for 4 times the width" : descriptions[name],
                   *size == 0 ? at_least_0 : at_least_1);
  }
}

/// Reads only the two flags that decide the defaults of the others.
LanguageRecipe default_recipe(int argc, const char* const* argv, std::string& preset,
                              std::filesystem::path& init) {
  CLI::App command;
  command.set_help_flag();
  command.allow_extras()->set_config("--config");
  command.add_option("--preset", preset);
  command.add_option("--init", init);
  command.parse(argc, argv);
  if (init.empty()) return LanguageRecipe::preset(preset = preset.empty() ? "char" : preset);

  const LanguageConfig start = LanguageModel::config_in(init);
  if (!preset.empty() && LanguageRecipe::preset(preset).model.index() != start.index())
    throw Error(init.string() + " holds another kind of model than the preset " + preset);
  return LanguageRecipe::fine_tuning(start);
}

void run_train(int argc, const char* const* argv) {
  std::string preset;
  LanguageTraining job;
  LanguageRecipe& recipe = job.recipe = default_recipe(argc, argv, preset, job.run.init);
  cli::Command command("weft-lm train", "Trains or fine-tunes a language model.");
  command.footer(
      "Each preset has its own shape flags and defaults: see --preset NAME --help.\n"
      "With --init, the shape and the tokenizer are that model's.");
  cli::add_path(command, "--text", job.data.text, "Plain text, or JSON lines")->required();
  cli::add_path(command, "--valid", job.data.valid, "Held-out text");
  add_corpus_flags(command, job.data.options);
  command.add_option("--preset", preset,
                     "char, gpt2, llama, fnn or lstm: the model, and the defaults below");
  if (job.run.init.empty()) {  // a model to start from has its own
    cli::add_choice(command, "--tokenizer", recipe.tokenizer,
                    {{"characters", TokenizerKind::Characters},
                     {"words", TokenizerKind::Words},
                     {"subwords", TokenizerKind::Subwords}},
                    "Made from the training text");
    add_shape_flags(command, recipe.model);
  }
  command.add_option("--dropout", dropout_in(recipe.model))->check(CLI::Range(0.0, 0.99));
  cli::add_count(command, "--context", recipe.context, "Tokens in a window", at_least_1);
  cli::add_count(command, "--batch-size", recipe.batch_size, "Windows in a step", at_least_1);
  cli::read_run(command, argc, argv, recipe, job.run);
  train_language_model(job);
  cli::end_if_asked_to_stop();
}

void run_average(int argc, const char* const* argv) {
  cli::run_average<LanguageModel>("weft-lm", argc, argv);
}

/// Adds --model, and parses the arguments.
std::filesystem::path read_folder(cli::Command& command, int argc, const char* const* argv) {
  std::filesystem::path folder;
  command.add_option("--model", folder, "A folder that train made, or a Hugging Face one")
      ->required();
  command.read(argc, argv);
  return folder;
}

void run_generate(int argc, const char* const* argv) {
  cli::Command command("weft-lm generate", "Prints the text that follows a prompt.");
  std::string prompt;
  GenerateOptions options;
  command.add_option("--prompt", prompt, "In UTF-8");
  cli::add_count(command, "--max-tokens", options.max_tokens, "");
  cli::add_sampling_flags(command, options.sampling, options.seed);
  command.add_flag("!--no-stop", options.stop_at_end, "Go on past the end token");
  command.add_serving_precision();
  const std::filesystem::path folder = read_folder(command, argc, argv);

  generate(LanguageModel::open(folder, command.serving()), prompt, options, cli::print);
  cli::print_line("");
}

void run_score(int argc, const char* const* argv) {
  cli::Command command("weft-lm score", "Prints the perplexity of standard input, as JSON.");
  CorpusOptions format;
  ScoreOptions options;
  bool by_line = false;
  command.add_flag("--lines", by_line, "Score each line by itself");
  cli::add_count(command, "--window", options.window,
                 "Tokens seen at once; 0 for the model's context, up to 2,048");
  cli::add_count(command, "--stride", options.stride, "Tokens between windows; 0 for half of one");
  add_corpus_flags(command, format);
  command.add_precision();
  const std::filesystem::path folder = read_folder(command, argc, argv);

  const LanguageModel model =
      LanguageModel::open(folder, {.device = command.device(), .dtype = command.precision()});
  const Corpus corpus = Corpus::read(File::standard_input(), format);
  if (!by_line) return cli::print_line(to_string(score(model, corpus, options)));
  for (const TextScore& line : score_lines(model, corpus, options))
    cli::print_line(to_string(line));
}

}  // namespace

int main(int argc, char** argv) {
  return cli::run_one_of("weft-lm", "Trains, runs and scores language models.",
                         {{"train", "Train or fine-tune a model", run_train},
                          {"average", "Average checkpoints", run_average},
                          {"generate", "Go on from a prompt", run_generate},
                          {"score", "Measure the perplexity of standard input", run_score}},
                         argc, argv);
}
