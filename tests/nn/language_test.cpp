// tests/programs/test_language.py checks each model's arithmetic, and tests/parity/ real models.
#include <cmath>

#include "support/testing.h"

namespace {

constexpr int64_t context = 8;
const std::string verse = "the quick brown fox\njumps over the lazy dog\n";

const LanguageConfig configs[] = {
    GptConfig{.context = context, .width = 16, .layers = 2, .heads = 2},
    LlamaConfig{.context = context,
                .width = 12,
                .layers = 2,
                .heads = 4,
                .key_value_heads = 2,
                .depth = 8,
                .feed_forward = 8,
                .rotary_stretch = {.factor = 4, .first_context = 8},
                .attention_bias = true,
                .feed_forward_bias = true,
                .tied = false},
    NGramConfig{.history = 3, .width = 8, .feed_forward = 12},
    LstmModelConfig{.width = 8},
};

const Corpus corpus{.documents = {{.text = verse}}};

/// With weights so large that every token of the past matters.
LanguageModel random_model(const LanguageConfig& config) {
  LanguageModel model = LanguageModel::create(Tokenizer::characters(corpus.texts()), config);
  const NoGrad no_grad;
  const RandomScope random({.seed = 3});
  for (const auto& [name, weight] : model.params.named()) copy_into(weight, randn(weight.shape()));
  return model;
}

/// Of the token after `ids[first, end)`, with no cache.
Tensor next_logits(const LanguageModel& model, const Ids& all, int64_t first, int64_t end) {
  const Tensor hidden = model.network(unsqueeze(slice(ids(all), 0, first, end), 0));
  return select(select(model.network.output()(hidden), 0, 0), 0, -1);
}

Values shares_of_samples(const SamplingOptions& options) {
  const RandomScope random({.seed = 1});
  const Tensor logits = expand(log(f32({0.1, 0.4, 0, 0.2, 0.3}, {5})), {20000, 5});
  return mean(one_hot(sample(logits, options), 5), 0).to_vector<double>();
}

LanguageTraining job_in(const TempFolder& folder, const LanguageConfig& config) {
  return {.data = {folder.write("text", verse), folder / "text"},
          .recipe = {.model = config,
                     .context = context,
                     .batch_size = 2,
                     .lr = 0.01,
                     .warmup = 1,
                     .steps = 5},
          .run = {.folder = folder / "model"}};
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("a language model gives the same in parts as in one go") {
  for (const LanguageConfig& config : configs) {
    INFO(config.index());
    const LanguageModel model = random_model(config);
    const Tensor text = to(rand({3, context}) * 20, DType::I64);
    const Inference inference;
    LanguageNetwork::State state;
    Tensors parts;
    for (const Tensor& part : split(text, {1, 3, 1, 1, 2}, 1))
      parts.push_back(model.network(part, &state));
    check_close(concat(parts, 1), model.network(text).to_vector<double>(), 1e-4);
    if (context_of(config))
      check_error([&] { model.network(slice(text, 1, 0, 1), &state); }, {"9 positions", "8"});
  }
}

TEST_CASE("a language model's gradients agree with differences") {
  for (const LanguageConfig& config : configs) {
    INFO(config.index());
    const LanguageModel model =
        LanguageModel::create(Tokenizer::characters(corpus.texts()), config, {.dtype = DType::F64});
    const Tensor text = to(rand({2, 5}) * 20, DType::I64);
    const auto loss = [&] {
      return model.network.output().loss(model.network(text), flip(text, 1));
    };
    backward(loss());
    const NoGrad no_grad;
    for (const auto& [name, weight] : model.params.named()) {
      INFO(name);
      const Tensor start = clone(weight);
      const Tensor direction = randn(weight.shape(), weight.options());
      const auto loss_at = [&, weight = weight](double step) {
        copy_into(weight, start + step * direction);
        return loss().item<double>();
      };
      check_close(sum(weight.grad() * direction), {(loss_at(1e-7) - loss_at(-1e-7)) / 2e-7}, 1e-5);
      copy_into(weight, start);
    }
  }
}

TEST_CASE("samples follow the temperature, then top-k, then top-p") {
  check_close(shares_of_samples({}), {0.1, 0.4, 0, 0.2, 0.3}, 0.01);
  check_close(shares_of_samples({.temperature = 0.5}), {1 / 30., 16 / 30., 0, 4 / 30., 0.3}, 0.01);
  check_close(shares_of_samples({.top_k = 3}), {0, 4 / 9., 0, 2 / 9., 3 / 9.}, 0.01);
  check_close(shares_of_samples({.top_k = 99, .top_p = 0.75}), {0, 4 / 9., 0, 2 / 9., 3 / 9.},
              0.01);
  check_close(shares_of_samples({.top_k = 3, .top_p = 0.75}), {0, 4 / 7., 0, 0, 3 / 7.}, 0.01);
  for (const SamplingOptions& greedy : {SamplingOptions{0}, {1e-30}, {.top_p = 1e-30}})
    check_close(shares_of_samples(greedy), {0, 1, 0, 0, 0}, 0);
  check_error([] { shares_of_samples({.temperature = -1}); }, {"temperature", "-1"});
  check_error([] { shares_of_samples({.top_p = 0}); }, {"top-p"});
}

TEST_CASE("cached generation picks what a fresh pass over its window does") {
  for (const LanguageConfig& config : configs) {
    INFO(config.index());
    const LanguageModel model = random_model(config);
    Ids text = model.tokenizer.encode_prompt("the");
    int64_t first = 0;
    for (int i = 0; i < 20; ++i) {
      if (context_of(config) && std::ssize(text) - first > context)
        first = std::ssize(text) - context / 2;
      text.push_back(argmax(next_logits(model, text, first, std::ssize(text))).item<int64_t>());
    }
    std::string emitted;
    const std::string generated = generate(
        model, "the", {.max_tokens = 20, .sampling = {.temperature = 0}, .stop_at_end = false},
        [&](const std::string& piece) { emitted += piece; });
    CHECK(generated == model.tokenizer.decode(std::span(text).last(20)));
    CHECK(emitted == generated);
  }
}

TEST_CASE("a score is the sum over each token in its window") {
  for (const LanguageConfig& config : configs) {
    const LanguageModel model = random_model(config);
    const Ids text = model.tokenizer.encode_prompt(verse);
    const auto sum_with = [&](const std::function<int64_t(int64_t)>& first_seen) {
      double total = 0;
      for (int64_t i = 1; i < std::ssize(text); ++i) {
        total +=
            log_softmax(next_logits(model, text, first_seen(i), i)).to_vector<double>()[text[i]];
      }
      return total;
    };
    for (const int64_t stride : {1, 2, 4}) {  // which each fit the text's 44 tokens
      INFO(config.index(), " ", stride);
      const double expected =
          sum_with([=](int64_t i) { return i <= 4 ? 0 : ((i - 5) / stride + 1) * stride; });
      check_close({score(model, corpus, {4, stride}).log_probability}, {expected}, 1e-5);
    }
    const TextBatches in_order = TextBatches::contiguous(corpus.encode(model.tokenizer), {1, 5});
    if (context_of(config)) {
      check_error([&] { score(model.network, in_order); }, {"covering"});
    } else {
      const double expected = sum_with([](int64_t) { return 0; });
      check_close({score(model, corpus).log_probability}, {expected}, 1e-5);
      check_close({score(model.network, in_order).log_probability}, {expected}, 1e-5);
    }
  }
}

TEST_CASE("a language model opens as it was saved") {
  for (const LanguageConfig& config : configs) {
    INFO(config.index());
    const TempFolder folder;
    const LanguageModel model = random_model(config);
    model.save(folder.path());
    CHECK(score(LanguageModel::open(folder.path()), corpus).log_probability ==
          score(model, corpus).log_probability);
  }
}

TEST_CASE("a Llama config has Hugging Face's defaults, and either place for its rotary base") {
  const TempFolder folder;
  folder.write("config.json", R"({"model_type": "llama", "vocab_size": 9, "hidden_size": 12,
      "max_position_embeddings": 5, "num_hidden_layers": 1, "num_attention_heads": 3,
      "intermediate_size": 7, "rope_scaling": null, "head_dim": null,
      "rope_parameters": {"rope_type": "default", "rope_theta": 500}})");
  const auto config = std::get<LlamaConfig>(LanguageModel::config_in(folder.path()));
  CHECK(config.key_value_heads == 3);
  CHECK(config.head_depth() == 4);
  CHECK(config.rotary_base == 500);
  CHECK(!config.tied);
}

TEST_CASE("a model's file that cannot be looked at is named in an Error") {
  const TempFolder folder;
  std::filesystem::create_symlink("loop", folder / "loop");
  check_error([&] { Tokenizer::open(folder / "loop"); }, {"cannot look at", "loop"});
}

TEST_CASE("an index names only shards beside it, each with tensors of its own") {
  const TempFolder folder;
  for (const char* name : {"a", "b"}) save_safetensors(folder / name, {{"w", ones({2})}});
  const auto open = [&](const std::string& places) {
    return StoredTensors::open(folder.write("index.json", R"({"weight_map": )" + places + "}"));
  };
  check_close(open(R"({"w": "a"})").entries.at("w").read(), {1, 1});
  check_error([&] { open(R"({"w": "a", "v": "b"})"); }, {"index.json", "two shards", "w"});
  check_error([&] { open(R"({"w": "below/a"})"); }, {"below/a", "beside"});
  check_error([&] { open("[]"); }, {"weight_map"});
}

TEST_CASE("an LSTM's training carries its state across batches") {
  // The letter after a row of dots is the one before them, which an earlier batch held.
  std::string text;
  for (int i = 0; i < 24; ++i) text += "aa..bb..";
  const TempFolder folder;
  LanguageTraining job = job_in(folder, LstmModelConfig{.width = 16, .layers = 1});
  job.data.text = job.data.valid = folder.write("letters", text);
  job.recipe = {.model = job.recipe.model, .context = 1, .batch_size = 3, .lr = 0.03, .steps = 600};
  CHECK(score(train_language_model(job), Corpus::read(job.data.text)).loss() < 0.2);
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("cuda");

TEST_CASE("language models train as on the CPU, and captured steps give the same bits") {
  for (LanguageConfig config : configs) {
    std::visit([](auto& own) { own.dropout = 0.1; }, config);
    for (const DType dtype : {DType::F32, DType::BF16}) {
      INFO(config.index(), " ", to_string(dtype));
      const auto trained_on = [&](Device device, bool no_graphs) {
        const TempFolder folder;
        const UseDevice use(device);
        LanguageTraining job = job_in(folder, config);
        job.run.precision = dtype;
        job.run.no_graphs = no_graphs;
        return score(train_language_model(job), corpus).loss();
      };
      const double captured = trained_on(default_device(), false);
      CHECK(captured == trained_on(default_device(), true));
      check_close({captured}, {trained_on(Device::cpu(), true)}, dtype == DType::F32 ? 1e-4 : 1e-2);
    }
  }
}

TEST_CASE("a language model samples the CPU's text") {
  for (const LanguageConfig& config : configs) {
    const auto text_on = [&](Device device) {
      const UseDevice use(device);
      return generate(
          random_model(config), "the",
          {.max_tokens = 10, .sampling = {.temperature = 4, .top_p = 0.9}, .stop_at_end = false});
    };
    CHECK(text_on(default_device()) == text_on(Device::cpu()));
  }
}

TEST_SUITE_END();
