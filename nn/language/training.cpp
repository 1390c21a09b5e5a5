#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/language/score.h>
#include <weft/nn/language/training.h>
#include <weft/nn/training/job.h>
#include <weft/ops/in_place.h>
#include <weft/ops/view.h>

#include <optional>

namespace weft {
namespace {

Tokenizer make_tokenizer(const Corpus& corpus, const LanguageRecipe& recipe) {
  const int64_t most = vocab_of(recipe.model);
  if (recipe.tokenizer == TokenizerKind::Words) return Tokenizer::words(corpus.texts(), most);
  if (recipe.tokenizer == TokenizerKind::Subwords) return Tokenizer::subwords(corpus.texts(), most);
  WEFT_CHECK(recipe.tokenizer == TokenizerKind::Characters,
             "a Hugging Face tokenizer comes only with a model to start from");
  const Tokenizer characters = Tokenizer::characters(corpus.texts());
  WEFT_CHECK(characters.size() <= most,
             "the characters of {} need a vocabulary of {}, which is more than the {} asked for",
             corpus.name, characters.size(), most);
  return characters;
}

/// The config of the model that is to be trained, but for the size of a new vocabulary.
LanguageConfig planned_config(const LanguageTraining& job) {
  const int64_t context = job.recipe.context;
  if (!job.init.empty()) {
    const LanguageConfig config = LanguageModel::config_in(job.init);
    const int64_t most = context_of(config).value_or(context);
    WEFT_CHECK(context <= most, "a context of {} tokens is more than the {} of {}", context, most,
               job.init.string());
    return config;
  }
  LanguageConfig config = job.recipe.model;
  std::visit(
      [&](auto& own) {
        if constexpr (requires { own.context; }) own.context = context;
      },
      config);
  check_sizes(config);
  return config;
}

LanguageModel starting_model(const LanguageTraining& job, const LanguageConfig& config,
                             const Corpus& corpus) {
  const ParamsOptions options{.device = job.device, .seed = job.seed, .dtype = job.precision};
  if (job.init.empty())
    return LanguageModel::create(make_tokenizer(corpus, job.recipe), config, options);
  const double dropout = std::visit([](const auto& own) { return own.dropout; }, job.recipe.model);
  return LanguageModel::open(job.init, options, dropout);
}

TextBatchOptions batch_options(const LanguageTraining& job) {
  return {.rows = job.recipe.batch_size,
          .context = job.recipe.context,
          .seed = job.seed,
          .device = job.device};
}

TextBatches validation_batches(TokenStream stream, const LanguageConfig& config,
                               const LanguageTraining& job) {
  const bool in_one_go = !context_of(config) && stream.examples.empty();
  return (in_one_go ? TextBatches::contiguous : TextBatches::covering)(std::move(stream),
                                                                       batch_options(job));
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

  void reset() const {
    fill(h_, 0);
    fill(c_, 0);
  }

 private:
  Tensor h_, c_;
};

/// A short text ends an epoch every few steps, and a run that counts only steps need not stop for
/// each of those.
TrainHook spaced_out(TrainHook hook, const LanguageRecipe& recipe) {
  constexpr int64_t least_steps_apart = 100;
  if (recipe.epochs > 0) return hook;
  const auto run = [hook, total = recipe.steps,
                    last = int64_t{0}](const TrainState& state) mutable {
    const bool asked_for = state.step == total || (hook.every > 0 && state.step % hook.every == 0);
    if (!asked_for && state.step - last < least_steps_apart) return;
    last = state.step;
    hook.run(state);
  };
  return {run, hook.every};
}

}  // namespace

LanguageModel train_language_model(const LanguageTraining& job) {
  check_can_train(job.device, job.precision);
  const LanguageRecipe& recipe = job.recipe;
  WEFT_CHECK(recipe.epochs > 0 || recipe.steps > 0,
             "training needs a number of epochs or of steps");
  const LanguageConfig config = planned_config(job);
  std::optional<Corpus> text = Corpus::read(job.text, job.corpus);
  std::optional<Corpus> valid_text;
  if (!job.valid.empty()) valid_text = Corpus::read(job.valid, job.corpus);
  const File lock =
      claim_model_folder(job.folder, job.init, job.overwrite, LanguageModel::file_names());

  LanguageModel model = starting_model(job, config, *text);
  const LanguageNetwork& network = model.network;
  TokenStream stream = text->encode(model.tokenizer);
  text.reset();
  std::optional<TextBatches> valid;
  if (valid_text) valid = validation_batches(valid_text->encode(model.tokenizer), config, job);

  const auto* lstm = stream.examples.empty() ? std::get_if<LstmModelConfig>(&config) : nullptr;
  TextBatches batches = (lstm != nullptr ? TextBatches::contiguous : TextBatches::shuffled)(
      std::move(stream), batch_options(job));
  std::optional<CarriedState> carried;
  if (lstm != nullptr)
    carried.emplace(*lstm, batches[0].ids.size(0), model.params.root().options());

  const auto validation = [&] {
    if (!valid) return std::string();
    const TextScore found = score(network, *valid);
    return fmt::format("  valid loss {:.4f}  perplexity {:.2f}", found.loss(), found.perplexity());
  };
  const auto save_model = [&](const TrainState&) {
    model.save(job.folder);
    if (!job.config_text.empty()) File::replace(job.folder / flags_file, job.config_text);
  };
  const auto report = [&](const TrainState& state) {
    log_progress(state, validation(), job.device);
  };
  TrainOptions options{.epochs = recipe.epochs,
                       .steps = recipe.steps,
                       .seed = job.seed,
                       .capture = !job.no_graphs && job.device != Device::cpu(),
                       .hooks = {spaced_out({save_model, job.save_every}, recipe),
                                 spaced_out({report, job.valid_every}, recipe)}};
  if (carried) options.hooks.push_back({[&](const TrainState&) { carried->reset(); }});

  const int64_t steps = detail::count_steps(std::ssize(batches), options);
  log_info(fmt::format(
      "training {} parameters on {} tokens of {} kinds, for {} steps of which {} make an epoch",
      model.params.numel(), batches.stream().gold_tokens(), model.tokenizer.size(), steps,
      batches.size()));
  if (valid && !job.init.empty()) log_info("before training" + validation());
  AdamW optimizer(model.params, recipe.optimizer(steps));
  const auto loss_of = [&](const TextBatch& batch) {
    const Tensor hidden = carried ? carried->advance(network, batch.ids) : network(batch.ids);
    return network.output().loss(hidden, batch.gold);
  };
  train(optimizer, batches, loss_of, options);
  log_info(fmt::format("the model is in {}", job.folder.string()));
  return model;
}

}  // namespace weft
