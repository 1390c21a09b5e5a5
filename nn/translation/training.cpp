#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/parallel_text.h>
#include <weft/nn/data/token_batches.h>
#include <weft/nn/metrics/bleu.h>
#include <weft/nn/optim/weight_average.h>
#include <weft/nn/training/job.h>
#include <weft/nn/training/trainer.h>
#include <weft/nn/translation/training.h>
#include <weft/nn/translation/translate.h>

#include <optional>

namespace weft {
namespace {

Job::Files learn_vocabulary(const ParallelText& text, int64_t size) {
  log_info(fmt::format("learning subwords from {} pairs", text.sources.size()));
  std::vector<std::string> lines = text.sources;
  lines.insert(lines.end(), text.targets.begin(), text.targets.end());
  return {{TranslationModel::vocabulary_file, Vocabulary::train(lines, size).serialized()}};
}

TokenBatches batches_of(const ParallelText& text, const TranslationModel& model,
                        const TranslationTraining& training) {
  return TokenBatches(text.encode(model.vocabulary, TranslationModel::max_sentence_length),
                      {.tokens = training.recipe.batch_tokens,
                       .seed = training.run.seed,
                       .device = training.run.device,
                       .bucketed = training.run.captures()});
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
  check_can_train(run);
  const ParallelText text = ParallelText::read(training.source, training.target, training.encoding);
  std::optional<ParallelText> valid;
  if (!training.valid_source.empty())
    valid = ParallelText::read(training.valid_source, training.valid_target, training.encoding);
  const bool by_bleu = training.best_by == BestBy::Bleu;
  const Job job(run,
                {.epochs = recipe.epochs,
                 .steps = recipe.steps,
                 .validation = {.best_by = by_bleu ? "bleu" : "valid_loss", .higher_is_better = by_bleu},
                 .checkpoints = {.settings = recipe.settings()}},
                {TranslationModel::weights_file, TranslationModel::vocabulary_file});
  const auto kept = job.begin([&] { return learn_vocabulary(text, recipe.model.vocab); });

  // Steps change `trained`. What is saved and validated is its average.
  const TranslationModel trained = TranslationModel::create(
      Vocabulary::open(kept / TranslationModel::vocabulary_file), recipe.model,
      {.device = run.device, .seed = run.seed, .dtype = run.precision});
  const TranslationModel model = TranslationModel::create(
      trained.vocabulary, trained.transformer.config, {.device = run.device});
  TokenBatches batches = batches_of(text, model, training);
  const TokenBatches valid_batches = valid ? batches_of(*valid, model, training) : TokenBatches({});
  log_info(fmt::format("training {} parameters on {} subwords, {} batches an epoch",
                       model.params.numel(), model.vocabulary.size(), batches.size()));

  TrainOptions options = job.options([&] { model.save(run.folder); });
  options.average.emplace(trained.params, model.params);
  if (valid) options.validation.run = [&] { return validate(model, *valid, valid_batches); };
  AdamW optimizer(trained.params, recipe.optimizer());
  const auto loss_of = [&](const PairBatch& batch) {
    return trained.transformer.loss(batch, recipe.smoothing);
  };
  train(optimizer, batches, loss_of, options);
}

}  // namespace

TranslationModel train_translator(const TranslationTraining& training) {
  run_job(training);
  log_info(fmt::format("the model is in {}", training.run.folder.string()));
  return TranslationModel::open(training.run.folder, training.run.device);
}

}  // namespace weft
