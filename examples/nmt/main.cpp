// weft-nmt: flags for nn/translation and nn/metrics.
#include <weft/weft.h>

#include "cli/command.h"

namespace {

using namespace weft;

const CLI::Range at_least_0(int64_t{0}, int64_t{1'000'000'000});
const CLI::Range at_least_1(int64_t{1}, int64_t{1'000'000'000});

void add_encoding(CLI::App& command, std::string& encoding) {
  command.add_option("--encoding", encoding, "Of the text that is read, such as latin1 or UTF-16");
}

/// Parses `train`'s flags over the defaults in `job`, and returns the preset that they name.
std::string read_train_flags(int argc, const char* const* argv, TranslationTraining& job) {
  cli::Command command("weft-nmt train",
                       "Trains a translator on two files with a sentence on each line.");
  TranslationRecipe& recipe = job.recipe;
  std::string preset = "tiny";
  command.set_config("--config", "", "A TOML file with flags as keys; the command line wins");
  command.allow_config_extras(CLI::config_extras_mode::error);
  command.add_option("--src", job.source, "Source sentences")->required();
  command.add_option("--tgt", job.target, "Their translations")->required();
  auto* valid_source =
      command.add_option("--valid-src", job.valid_source, "Held-out source sentences");
  auto* valid_target = command.add_option("--valid-tgt", job.valid_target, "Their translations");
  valid_source->needs(valid_target);
  valid_target->needs(valid_source);
  add_encoding(command, job.encoding);
  command.add_option("--model", job.folder, "The folder to save the model in")->required();
  command.add_flag("--overwrite", job.overwrite, "Replace a model that is there already")
      ->configurable(false);
  command.add_option("--init", job.init, "A model folder to start from");
  command.add_option("--preset", preset, "tiny, base or big: the shape, and the defaults below");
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
  command.read(argc, argv);

  if (job.steps > 0 && epochs->empty()) epochs->default_val(0);
  job.device = command.device();
  job.config_text = command.config_to_str(true);
  return preset;
}

void run_train(int argc, const char* const* argv) {
  // Twice: the preset gives the defaults that the other flags override.
  TranslationTraining first;
  TranslationTraining job{.recipe = TranslationRecipe::preset(read_train_flags(argc, argv, first))};
  read_train_flags(argc, argv, job);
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
