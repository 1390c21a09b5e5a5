// weft-nmt: flags for nn/translation and nn/metrics.
#include <weft/weft.h>

#include <optional>

#include "cli/command.h"

namespace {

using namespace weft;

const CLI::Range at_least_0(int64_t{0}, int64_t{1'000'000'000});
const CLI::Range at_least_1(int64_t{1}, int64_t{1'000'000'000});

void add_encoding(CLI::App& command, std::string& encoding) {
  command.add_option("--encoding", encoding, "Of the text that is read, such as latin1 or UTF-16");
}

/// So that a saved config works from any folder.
std::string absolute_path(const std::string& path) {
  return path.empty() ? path : std::filesystem::absolute(path).string();
}

/// Parses `train`'s flags over the defaults in `job` and `preset`.
void read_train_flags(int argc, const char* const* argv, TranslationTraining& job,
                      std::string& preset) {
  cli::Command command("weft-nmt train",
                       "Trains a translator on two files with a sentence on each line.");
  TranslationRecipe& recipe = job.recipe;
  command.set_config("--config", "", "A TOML file with flags as keys; the command line wins");
  command.allow_config_extras(CLI::config_extras_mode::error);
  command.add_option("--src", job.source, "Source sentences")->transform(absolute_path)->required();
  command.add_option("--tgt", job.target, "Their translations")
      ->transform(absolute_path)
      ->required();
  auto* valid_source =
      command.add_option("--valid-src", job.valid_source, "Held-out source sentences")
          ->transform(absolute_path);
  auto* valid_target = command.add_option("--valid-tgt", job.valid_target, "Their translations")
                           ->transform(absolute_path);
  valid_source->needs(valid_target);
  valid_target->needs(valid_source);
  add_encoding(command, job.encoding);
  command.add_option("--model", job.folder, "The folder to save the model in")
      ->transform(absolute_path)
      ->required();
  command.add_flag("--overwrite", job.overwrite, "Replace a model that is there already")
      ->configurable(false);
  command.add_option("--init", job.init, "A model folder to start from")->transform(absolute_path);
  command.add_option("--preset", preset,
                     "tiny (by default), base or big: the shape, and the defaults below");
  command.add_option("--vocab-size", recipe.model.vocab, "Subwords, for both languages")
      ->check(at_least_1);
  command.add_option("--batch-tokens", recipe.batch_tokens, "Target tokens a batch, with padding")
      ->check(at_least_1);
  command.add_option("--dropout", recipe.model.dropout)->check(CLI::Range(0.0, 0.99));
  command.add_option("--lr", recipe.lr, "The learning rate at its peak")
      ->check(CLI::Range(0.0, 1e6));
  command.add_option("--warmup", recipe.warmup, "Steps to reach the peak")->check(at_least_0);
  auto* epochs =
      command.add_option("--epochs", recipe.epochs, "0 for no limit, as with --steps alone")
          ->check(at_least_0);
  command.add_option("--steps", job.steps, "0 for no limit")->check(at_least_0);
  command.add_option("--save-every", job.save_every, "Steps between saves, besides each epoch's")
      ->check(at_least_0);
  command
      .add_option("--valid-every", job.valid_every,
                  "Steps between validations, besides each epoch's")
      ->check(at_least_0);
  command.add_option("--seed", job.seed);
  command.add_precision();
  command.add_flag("--no-graphs", job.no_graphs,
                   "On a GPU: replay no CUDA graphs, and cut the same batches as the CPU");
  command.read(argc, argv);

  if (job.steps > 0 && epochs->empty()) epochs->default_val(0);
  job.device = command.device();
  job.precision = command.precision();
  job.config_text = command.config_to_str(true);
}

void run_train(int argc, const char* const* argv) {
  // Twice: the preset, or the model to start from, gives the defaults that the flags override.
  TranslationTraining first;
  std::string preset;
  read_train_flags(argc, argv, first, preset);
  std::optional<TransformerConfig> start;
  if (!first.init.empty()) start = TranslationModel::open(first.init).transformer.config;
  const bool shape_from_start = start && preset.empty();
  if (preset.empty()) preset = TranslationRecipe::preset_for_width(start ? start->width : 0);

  TranslationTraining job{.recipe = TranslationRecipe::preset(preset)};
  if (shape_from_start) {
    start->dropout = job.recipe.model.dropout;
    job.recipe.model = *start;
  }
  if (start) job.recipe.model.vocab = start->vocab;
  read_train_flags(argc, argv, job, preset);
  train_translator(job);
}

void run_translate(int argc, const char* const* argv) {
  cli::Command command("weft-nmt translate", "Translates standard input, a line at a time.");
  std::filesystem::path folder;
  std::string encoding = "UTF-8";
  TranslateOptions options;
  command.add_option("--model", folder, "A folder that train made")->required();
  command.add_option("--beam", options.beam, "1 for greedy search")->check(CLI::Range(1, 1000));
  command.add_option("--batch-size", options.batch_size, "Sentences searched together")
      ->check(at_least_1);
  add_encoding(command, encoding);
  command.read(argc, argv);

  translate_file(TranslationModel::open(folder, command.device()), File::standard_input(), encoding,
                 options, cli::print_line);
}

void run_bleu(int argc, const char* const* argv) {
  cli::Command command("weft-nmt bleu", "Scores the translations on standard input.");
  std::filesystem::path reference;
  std::string encoding = "UTF-8";
  std::string tokenizer = "13a";
  command.add_option("reference", reference, "The right translations")->required();
  command.add_option("--tokenize", tokenizer, "none for text that is tokenised already")
      ->check(CLI::IsMember({"13a", "none"}));
  command.add_option("--encoding", encoding, "Of the reference; the translations are UTF-8");
  command.read(argc, argv);

  const std::vector<std::string> references = read_lines(reference, encoding);
  const Bleu bleu =
      corpus_bleu(LineReader(File::standard_input()).rest(), references,
                  tokenizer == "none" ? BleuTokenizer::None : BleuTokenizer::Mteval13a);
  cli::print_line(to_string(bleu));
}

}  // namespace

int main(int argc, char** argv) {
  return cli::run_main("weft-nmt", [&] {
    // Each command is an App of its own, so that a config file's keys need no section.
    const std::string_view name = argc > 1 ? argv[1] : "";
    if (name == "train") return run_train(argc - 1, argv + 1);
    if (name == "translate") return run_translate(argc - 1, argv + 1);
    if (name == "bleu") return run_bleu(argc - 1, argv + 1);

    cli::Command overview("weft-nmt",
                          "Trains, runs and scores translators. Each command has its own --help.");
    overview.add_subcommand("train", "Train a translator");
    overview.add_subcommand("translate", "Translate standard input");
    overview.add_subcommand("bleu", "Score translations");
    overview.allow_extras();
    overview.read(argc, argv);
    throw CLI::ValidationError("the first argument must be train, translate or bleu");
  });
}
