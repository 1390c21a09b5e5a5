#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/language/score.h>
#include <weft/nn/language/training.h>
#include <weft/nn/training/job.h>
#include <weft/nn/training/reporter.h>
#include <weft/nn/training/trainer.h>
#include <weft/ops/in_place.h>
#include <weft/ops/view.h>

#include <optional>

namespace weft {
namespace {

/// The config of a new model, but for the size of its vocabulary.
LanguageConfig planned_config(const LanguageRecipe& recipe) {
  LanguageConfig config = recipe.model;
  std::visit(
      [&](auto& own) {
        if constexpr (requires { own.context; }) own.context = recipe.context;
      },
      config);
  check_sizes(config);
  return config;
}

std::optional<LanguageModel> model_to_start_from(LanguageRecipe recipe, const RunOptions& run) {
  if (run.init.empty()) return std::nullopt;
  LanguageModel model =
      LanguageModel::open(run.init, run.params_options(), dropout_in(recipe.model));
  const int64_t most = context_of(model.network.config()).value_or(recipe.context);
  WEFT_CHECK(recipe.context <= most, "a context of {} tokens is more than the {} of {}",
             recipe.context, most, run.init.string());
  return model;
}

TextBatchOptions batch_options(const LanguageTraining& training) {
  return {.rows = training.recipe.batch_size,
          .context = training.recipe.context,
          .seed = training.run.seed,
          .device = training.run.device};
}

TextBatches validation_batches(TokenStream stream, const LanguageConfig& config,
                               const LanguageTraining& training) {
  const bool in_one_go = !context_of(config) && stream.examples.empty();
  return (in_one_go ? TextBatches::contiguous : TextBatches::covering)(std::move(stream),
                                                                       batch_options(training));
}

Metrics validate(const LanguageNetwork& network, const TextBatches& batches) {
  const TextScore found = score(network, batches);
  return {{"valid_loss", found.loss()}, {"perplexity", found.perplexity()}};
}

/// An LSTM's state from one batch to the next, with no gradient between them. It changes in place,
/// so that a replayed step carries it too.
class CarriedState {
 public:
  CarriedState(const LstmModelConfig& config, int64_t rows, const TensorOptions& options)
      : h_(zeros({config.layers, rows, config.width}, options)), c_(zeros_like(h_)) {}

  Tensor advance(const LanguageNetwork& network, const Tensor& ids) const {
    LanguageNetwork::State state;
    state.h = h_;
    state.c = c_;
    Tensor hidden = network(ids, &state);
    copy_into(h_, detach(state.h));
    copy_into(c_, detach(state.c));
    return hidden;
  }

  /// Keeps it in checkpoints, and starts each epoch from zeros.
  void add_to(TrainOptions& options) const {
    WEFT_CHECK(options.ranks.count() == 1,
               "an LSTM carries its state from each batch to the next, so it trains on one rank");
    options.checkpoints.tensors = {{"h", h_}, {"c", c_}};
    options.hooks.push_back({[this](const TrainState& state) {
      if (!state.ends_epoch) return;
      fill(h_, 0);
      fill(c_, 0);
    }});
  }

 private:
  Tensor h_, c_;
};

void run_job(const LanguageTraining& training) {
  const RunOptions& run = training.run;
  const LanguageRecipe& recipe = training.recipe;
  check_can_train(run, !training.data.valid.empty());
  WEFT_CHECK(recipe.epochs > 0 || recipe.steps > 0,
             "training needs a number of epochs or of steps");
  const std::optional<LanguageModel> start = model_to_start_from(recipe, run);
  const LanguageConfig config = start ? start->network.config() : planned_config(recipe);
  const LanguageCorpora corpora(training.data);
  Settings settings = recipe.settings();
  settings.merge(corpora.settings());
  const Job job(
      run, {.epochs = recipe.epochs, .steps = recipe.steps, .checkpoints = {.settings = settings}},
      start ? &start->params : nullptr, LanguageModel::file_names());

  const auto learn = [&] { return corpora.tokenizer(recipe.tokenizer, vocab_of(config)).files(); };
  const LanguageModel model =
      start ? *start
            : LanguageModel::create(Tokenizer::open(job.tokenizer_folder(learn)), config,
                                    run.params_options());
  const LanguageNetwork& network = model.network;
  TokenStream stream =
      job.with_cache([&](const auto& cache) { return corpora.tokens(model.tokenizer, cache); });
  std::optional<TextBatches> valid;
  if (const auto& text = corpora.valid())
    valid = validation_batches(text->encode(model.tokenizer), config, training);

  const auto* lstm = stream.examples.empty() ? std::get_if<LstmModelConfig>(&config) : nullptr;
  TextBatches batches = (lstm != nullptr ? TextBatches::contiguous : TextBatches::shuffled)(
      std::move(stream), batch_options(training));
  TrainOptions options = job.begin([&] { model.save(run.folder); });
  if (valid) options.validation.run = [&] { return validate(network, *valid); };
  std::optional<CarriedState> carried;
  if (lstm != nullptr)
    carried.emplace(*lstm, batches[0].ids.size(0), model.params.root().options()).add_to(options);

  const RunPosition position = job.position(std::ssize(batches));
  log_info(fmt::format(
      "training {} parameters on {} tokens of {} kinds, for {} steps of which {} make an epoch",
      model.params.numel(), batches.stream().gold_tokens(), model.tokenizer.size(),
      position.last_step, position.steps_in_epoch()));
  if (valid && start && !job.resumes() && run.ranks.is_first())
    log_info("before training" + describe(validate(network, *valid)));
  AdamW optimizer(model.params, recipe.optimizer(position.last_step));
  const auto loss_of = [&](const TextBatch& batch) {
    const Tensor hidden = carried ? carried->advance(network, batch.ids) : network(batch.ids);
    return network.output().loss(hidden, batch.gold);
  };
  train(optimizer, batches, loss_of, options);
}

}  // namespace

LanguageModel train_language_model(const LanguageTraining& training) {
  run_job(training);
  LanguageModel model = LanguageModel::open(training.run.folder, {.device = training.run.device});
  log_info(fmt::format("the model is in {}", training.run.folder.string()));
  return model;
}

}  // namespace weft
