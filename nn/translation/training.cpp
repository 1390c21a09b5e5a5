#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/parallel_text.h>
#include <weft/nn/data/token_batches.h>
#include <weft/nn/metrics/bleu.h>
#include <weft/nn/optim/weight_average.h>
#include <weft/nn/training/job.h>
#include <weft/nn/translation/training.h>
#include <weft/nn/translation/translate.h>

#include <optional>

namespace weft {
namespace {

struct AveragingOptimizer : AdamW {
  WeightAverage average;

  void step() {
    AdamW::step();
    average.update();
  }
};

bool same_shape(const TransformerConfig& a, const TransformerConfig& b) {
  return a.width == b.width && a.feed_forward == b.feed_forward && a.heads == b.heads &&
         a.encoder_layers == b.encoder_layers && a.decoder_layers == b.decoder_layers;
}

TranslationModel starting_model(const TranslationTraining& job, const ParallelText& text) {
  const TransformerConfig& config = job.recipe.model;
  if (!job.init.empty()) {
    TranslationModel model =
        TranslationModel::open(job.init, job.device, config.dropout, job.precision);
    const TransformerConfig& found = model.transformer.config;
    WEFT_CHECK(same_shape(found, config) && found.vocab <= config.vocab,
               "{} has width {}, {}+{} layers and {} subwords, which the preset and vocabulary "
               "size asked for do not fit",
               job.init.string(), found.width, found.encoder_layers, found.decoder_layers,
               found.vocab);
    return model;
  }
  log_info(fmt::format("learning subwords from {} pairs", text.sources.size()));
  std::vector<std::string> lines = text.sources;
  lines.insert(lines.end(), text.targets.begin(), text.targets.end());
  return TranslationModel::create(Vocabulary::train(lines, config.vocab), config,
                                  {.device = job.device, .seed = job.seed, .dtype = job.precision});
}

bool captures(const TranslationTraining& job) {
  return !job.no_graphs && job.device != Device::cpu();
}

TokenBatches batches_of(const ParallelText& text, const TranslationModel& model,
                        const TranslationTraining& job) {
  return TokenBatches(text.encode(model.vocabulary, TranslationModel::max_sentence_length),
                      {.tokens = job.recipe.batch_tokens,
                       .seed = job.seed,
                       .device = job.device,
                       .bucketed = captures(job)});
}

/// The loss of a token without smoothing, and greedy BLEU.
std::string validate(const TranslationModel& model, const ParallelText& text,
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
  return fmt::format("  valid loss {:.3f}  BLEU {:.2f}", loss / tokens,
                     corpus_bleu(hypotheses, text.targets).score);
}

}  // namespace

TranslationModel train_translator(const TranslationTraining& job) {
  check_can_train(job.device, job.precision);
  const ParallelText text = ParallelText::read(job.source, job.target, job.encoding);
  std::optional<ParallelText> valid;
  if (!job.valid_source.empty() || !job.valid_target.empty()) {
    valid = ParallelText::read(job.valid_source, job.valid_target, job.encoding);
  }
  const File lock =
      claim_model_folder(job.folder, job.init, job.overwrite,
                         {TranslationModel::weights_file, TranslationModel::vocabulary_file});

  // Steps change `trained`. What is saved and validated is its average.
  const TranslationModel trained = starting_model(job, text);
  TranslationModel model = TranslationModel::create(trained.vocabulary, trained.transformer.config,
                                                    {.device = job.device});
  TokenBatches batches = batches_of(text, model, job);
  const TokenBatches valid_batches = valid ? batches_of(*valid, model, job) : TokenBatches({});
  log_info(fmt::format("training {} parameters on {} subwords, {} batches an epoch",
                       model.params.numel(), model.vocabulary.size(), batches.size()));

  const auto save_model = [&](const TrainState&) {
    model.save(job.folder);
    if (!job.config_text.empty()) File::replace(job.folder / flags_file, job.config_text);
  };
  const auto report = [&](const TrainState& state) {
    log_progress(state, valid ? validate(model, *valid, valid_batches) : "", job.device);
  };
  AveragingOptimizer optimizer{AdamW(trained.params, job.recipe.optimizer()),
                               WeightAverage(trained.params, model.params)};
  train(
      optimizer, batches,
      [&](const PairBatch& batch) { return trained.transformer.loss(batch, job.recipe.smoothing); },
      {.epochs = job.recipe.epochs,
       .steps = job.steps,
       .seed = job.seed,
       .capture = captures(job),
       .hooks = {{save_model, job.save_every}, {report, job.valid_every}}});
  log_info(fmt::format("the model is in {}", job.folder.string()));
  return model;
}

}  // namespace weft
