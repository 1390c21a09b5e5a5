#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/metrics/bleu.h>
#include <weft/nn/training/job.h>
#include <weft/nn/training/trainer.h>
#include <weft/nn/translation/settings.h>
#include <weft/nn/translation/training.h>
#include <weft/nn/translation/translate.h>

#include <algorithm>
#include <optional>

namespace weft {
namespace {

std::optional<TranslationModel> model_to_start_from(const TransformerConfig& config,
                                                    const RunOptions& run) {
  if (run.init.empty()) return std::nullopt;
  TranslationModel model =
      TranslationModel::open(run.init, run.params_options(), config.dropouts());
  const TransformerConfig& found = model.transformer.config;
  const std::string differences = shape_differences(found, config);
  WEFT_CHECK(differences.empty(), "{} has another shape than the one asked for: {}",
             run.init.string(), differences);
  WEFT_CHECK(found.vocab <= config.vocab, "{} has {} subwords, more than the {} asked for",
             run.init.string(), found.vocab, config.vocab);
  return model;
}

TrainOptions plan_of(const TranslationTraining& training, Settings settings) {
  settings.merge(training.recipe.settings());
  settings["the batches"] = training.run.captures() ? "cut for CUDA graphs" : "cut plainly";
  const bool by_bleu = training.best_by == BestBy::Bleu;
  return {.epochs = training.recipe.epochs,
          .steps = training.recipe.steps,
          .validation = {.best_by = by_bleu ? "bleu" : "valid_loss", .higher_is_better = by_bleu},
          .checkpoints = {.settings = settings}};
}

TranslationModel new_model(const Job& job, const TranslationCorpora& corpora,
                           const TransformerConfig& config, const RunOptions& run) {
  constexpr const char* file = TranslationModel::vocabulary_file;
  const std::filesystem::path folder = job.tokenizer_folder(
      [&] { return Job::Files{{file, corpora.vocabulary(config.vocab).serialized()}}; });
  return TranslationModel::create(Vocabulary::open(folder / file), config, run.params_options());
}

/// The loss of a token without smoothing, and greedy BLEU.
Metrics validate(const TranslationModel& model, const ParallelText& text,
                 const TokenBatches& batches) {
  const Inference inference;
  double loss = 0;
  double tokens = 0;
  for (std::size_t i = 0; i < batches.size(); ++i) {
    const PairBatch batch = batches[i];
    loss += model.transformer.loss(batch).item<double>() * static_cast<double>(batch.tokens);
    tokens += static_cast<double>(batch.tokens);
  }
  std::vector<std::string> hypotheses;
  for (Translation& translation : translate(model, text.sources, {.beam = 1})) {
    hypotheses.push_back(std::move(translation.text));
  }
  return {{"valid_loss", loss / tokens}, {"bleu", corpus_bleu(hypotheses, text.targets).score}};
}

void run_job(const TranslationTraining& training) {
  const RunOptions& run = training.run;
  const TranslationRecipe& recipe = training.recipe;
  check_can_train(run, !training.data.valid.empty());
  check_settings(recipe.model);
  const std::optional<TranslationModel> start = model_to_start_from(recipe.model, run);
  const TranslationCorpora corpora(training.data);
  const Job job(run, plan_of(training, corpora.settings()), start ? &start->params : nullptr,
                {TranslationModel::weights_file, TranslationModel::vocabulary_file});

  // Steps change `trained`. What is saved and validated is its average.
  const TranslationModel trained = start ? *start : new_model(job, corpora, recipe.model, run);
  const TranslationModel model = TranslationModel::create(
      trained.vocabulary, trained.transformer.config, {.device = run.device});
  const BatchOptions cut{recipe.batch_tokens, run.seed, run.device, run.captures()};
  const int64_t longest =
      std::min(TranslationModel::max_sentence_length, model.transformer.config.max_positions - 1);
  TokenBatches batches = job.with_cache(
      [&](const auto& cache) { return corpora.batches(model.vocabulary, cut, cache, longest); });
  const TokenBatches valid_batches = corpora.valid_batches(model.vocabulary, cut, longest);
  log_info(fmt::format("training {} parameters on {} subwords, {} batches an epoch",
                       model.params.numel(), model.vocabulary.size(), batches.size()));

  TrainOptions options = job.begin([&] { model.save(run.folder); });
  options.average.emplace(trained.params, model.params);
  if (const auto& valid = corpora.valid())
    options.validation.run = [&] { return validate(model, *valid, valid_batches); };
  AdamW optimizer(trained.params, recipe.optimizer());
  const auto loss_of = [&](const PairBatch& batch) {
    return trained.transformer.loss(batch, recipe.smoothing);
  };
  train(optimizer, batches, loss_of, options);
}

}  // namespace

TranslationModel train_translator(const TranslationTraining& training) {
  run_job(training);
  TranslationModel model = TranslationModel::open(training.run.folder, {training.run.device});
  log_info(fmt::format("the model is in {}", training.run.folder.string()));
  return model;
}

}  // namespace weft
