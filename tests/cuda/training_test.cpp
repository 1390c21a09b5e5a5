#include "support/copy_task.h"

namespace {

struct Outcome {
  Values losses, weights;
};

/// Three epochs, so that each shape is run, recorded and replayed.
Outcome trained_on(Device device, DType dtype, bool capture) {
  const UseDevice use(device);
  const SmallModel net{Params({.seed = 1, .dtype = dtype})};
  TokenBatches batches(copy_task(30), {.tokens = 48, .bucketed = true});
  AdamW optimizer(net.params, {.lr = inverse_sqrt(3e-3, 4), .clip = 1});
  Outcome outcome;
  train(optimizer, batches, [&](const PairBatch& batch) { return net.model.loss(batch, 0.1); },
        {.epochs = 3,
         .seed = 1,
         .capture = capture,
         .hooks = {{[&](const TrainState& state) { outcome.losses.push_back(state.loss); }, 1}}});
  CHECK(optimizer.steps() == std::ssize(outcome.losses));
  outcome.weights = net.params.masters().at("embed.weight").to_vector<double>();
  return outcome;
}

}  // namespace

TEST_SUITE_BEGIN("cuda");

TEST_CASE("a Transformer follows the CPU's losses, and captured steps give the same bits") {
  for (const DType dtype : {DType::F32, DType::BF16}) {
    INFO(to_string(dtype));
    const Outcome plain = trained_on(default_device(), dtype, false);
    check_close(plain.losses, trained_on(Device::cpu(), dtype, false).losses,
                dtype == DType::F32 ? 1e-4 : 1e-2);
    const Outcome captured = trained_on(default_device(), dtype, true);
    CHECK(captured.losses == plain.losses);
    CHECK(captured.weights == plain.weights);
  }
}

TEST_CASE("a bad label is reported at the next wait, and nothing is updated until then") {
  const Params params;
  const Tensor w = params.root().param("w", {2, 3}, init::zeros);
  AdamW optimizer(params, {.lr = 0.5});
  const Captured step([&](const Tensors& labels) {
    backward(cross_entropy(w, labels[0]));
    optimizer.step();
    return Tensors{};
  });
  for (const int64_t label : {3, 0, 0}) step({ids({0, label})});
  check_error([] {}, {"cross_entropy", "label 3", "row 1"});
  step({ids({-4, 0})});
  check_error([] {}, {"label -4", "row 0"});
  check_close(w, Values(6, 0), 0);
  step({ids({0, 1})});
  check_close(w, {0.5, -0.5, -0.5, -0.5, 0.5, -0.5});
}

TEST_CASE("a translator trained on a GPU in bf16 translates alike on both devices") {
  const TempFolder folder;
  const std::string text = "a dog runs\nthe cat sleeps\na cat runs home\nthe dog sleeps here\n";
  const ParallelFiles files{folder.write("source", text), folder.write("target", text)};
  TranslationTraining job{.data = {{{files}}, files},
                          .run = {.folder = folder / "model", .precision = DType::BF16}};
  job.recipe.model = small;
  job.recipe.model.vocab = 300;
  job.recipe.model.relative_positions = 2;
  job.recipe.model.attention_dropout = 0.1;
  job.recipe.epochs = 3;
  train_translator(job);
  const auto translated_on = [&](Device device) {
    return translate(TranslationModel::open(job.run.folder, {device}),
                     std::vector<std::string>{"a dog"}, {.beam = 2})[0]
        .text;
  };
  CHECK(translated_on(default_device()) == translated_on(Device::cpu()));
  CHECK(SafetensorsFile(job.run.folder / "model.safetensors").read("embed.weight").dtype() ==
        DType::F32);
}

TEST_SUITE_END();
