// weft-nmt: flags for nn/translation and nn/metrics.
#include <weft/weft.h>

#include <optional>

#include "bleu_command.h"
#include "cli/average.h"
#include "cli/training_flags.h"
#include "data_flags.h"
#include "export_command.h"
#include "search_commands.h"
#include "shape_flags.h"

namespace {

using namespace weft;
using cli::at_least_1;

/// Parses `train`'s flags over the defaults in `job` and `preset`.
void read_train_flags(int argc, const char* const* argv, TranslationTraining& job,
                      std::string& preset) {
  cli::Command command("weft-nmt train",
                       "Trains a translator on sentences and their translations.");
  TranslationRecipe& recipe = job.recipe;
  cli::add_data_flags(command, job.data);
  command.add_option("--preset", preset,
                     "tiny (by default), base or big: the shape, and the defaults below");
  cli::add_shape_flags(command, recipe.model);
  cli::add_count(command, "--batch-tokens", recipe.batch_tokens,
                 "Target tokens a batch, with padding", at_least_1);
  command.add_option("--smoothing", recipe.smoothing, "Of the labels")->check(CLI::Range(0.0, 1.0));
  cli::add_choice(command, "--best-by", job.best_by,
                  {{"bleu", BestBy::Bleu}, {"loss", BestBy::Loss}},
                  "What picks the model that is kept");
  cli::read_run(command, argc, argv, recipe, job.run);
}

void run_train(int argc, const char* const* argv) {
  // Twice: the preset, or the model to start from, gives the defaults that the flags override.
  TranslationTraining first;
  std::string preset;
  read_train_flags(argc, argv, first, preset);
  std::optional<TransformerConfig> start;
  if (!first.run.init.empty()) start = TranslationModel::open(first.run.init).transformer.config;
  const bool shape_from_start = start && preset.empty();
  if (preset.empty()) preset = TranslationRecipe::preset_for_width(start ? start->width : 0);

  TranslationTraining job;
  job.recipe = TranslationRecipe::preset(preset);
  if (shape_from_start) job.recipe.model = start->with(job.recipe.model.dropouts());
  if (start) cli::inherit_unflagged(job.recipe.model, *start);
  read_train_flags(argc, argv, job, preset);
  train_translator(job);
  cli::end_if_asked_to_stop();
}

void run_average(int argc, const char* const* argv) {
  cli::run_average<TranslationModel>("weft-nmt", argc, argv);
}

void run_attention(int argc, const char* const* argv) {
  cli::Command command("weft-nmt attention",
                       "Draws where a translator looks in a sentence, as SVG.");
  std::filesystem::path folder;
  std::string source;
  AttentionMapOptions options;
  command.add_option("--model", folder, "A model folder")->required();
  command.add_option("--source", source, "The sentence")->required();
  command.add_option_function<std::string>(
      "--target", [&](const std::string& text) { options.target = text; },
      "Its translation; by default the model's own");
  command.add_option("--layer", options.layer,
                     "Of the decoder, from 0; by default the last but one");
  command.add_option("--head", options.head, "From 0; by default the mean of all");
  command.read(argc, argv);

  const AttentionMap map =
      attention_map(TranslationModel::open(folder, {command.device()}), source, options);
  cli::print(heat_map_svg(map.weights, map.target, map.source));
}

}  // namespace

int main(int argc, char** argv) {
  return cli::run_one_of(
      "weft-nmt", "Trains, runs and scores translators.",
      {{"train", "Train a translator", run_train},
       {"average", "Average checkpoints", run_average},
       {"translate", "Translate standard input", cli::run_translate},
       {"score", "Score given translations with a model", cli::run_score},
       {"export", "Write a folder for serving, or for transformers", cli::run_export},
       {"attention", "Draw attention as a heat map", run_attention},
       {"bleu", "Compare translations with references", cli::run_bleu}},
      argc, argv);
}
