#include <cmath>
#include <future>
#include <set>

#include "support/copy_task.h"

namespace {

struct Run {
  std::uint64_t seed;
  Params params{{.seed = seed}};
  Transformer model{params.root(), small};

  TrainState train_for(TrainOptions options) const {
    TokenBatches batches(copy_task(600), {.tokens = 512, .seed = seed});
    AdamW optimizer(params, {.lr = inverse_sqrt(1e-2, 20), .clip = 1});
    options.seed = seed;
    return train(
        optimizer, batches, [&](const PairBatch& batch) { return model.loss(batch); }, options);
  }
};

std::vector<float> weights_after_training(std::uint64_t seed) {
  const Run run{seed};
  run.train_for({.epochs = 2});
  return run.model.embed.weight.to_vector<float>();
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("AdamW follows its definition, with clipping, decay and a parameter that sits out") {
  const Params params({.dtype = DType::F64});
  const std::vector<Tensor> weights = {params.root().param("a.weight", {19}, init::ones),
                                       params.root().param("a.bias", {19}, init::ones)};
  AdamW optimizer(params, {.lr = [](int64_t step) { return 0.1 / static_cast<double>(step); },
                           .weight_decay = 0.5,
                           .clip = 10,
                           .no_decay = {"*.bias"}});

  struct Plain {
    double decay, value = 1, mean = 0, variance = 0, updates = 0;
  } plain[] = {{0.5}, {0}};
  for (int step = 1; step <= 5; ++step) {
    const int active = step == 2 ? 1 : 2;
    const double gradient = step - 1.5;
    const double norm = std::abs(gradient) * std::sqrt(19 * active);
    for (int i = 0; i < active; ++i) {
      backward(sum(weights[i] * gradient));
      auto& [decay, value, mean, variance, updates] = plain[i];
      const double g = gradient * std::min(1.0, 10 / norm);
      ++updates;
      mean = 0.9 * mean + 0.1 * g;
      variance = 0.999 * variance + 0.001 * g * g;
      value -= 0.1 / step *
               (decay * value + mean / (1 - std::pow(0.9, updates)) /
                                    (std::sqrt(variance / (1 - std::pow(0.999, updates))) + 1e-8));
    }
    optimizer.step();
    check_close(optimizer.gradient_norm(), {norm}, 1e-12);
    for (int i = 0; i < 2; ++i) {
      check_close(weights[i], Values(19, plain[i].value), 1e-12);
      CHECK_FALSE(weights[i].grad().defined());
    }
  }
}

TEST_CASE("a weight that two layers share gets one gradient and one update") {
  const Params params;
  const Tensor w = params.root().param(
      "w", {1, 1}, [](auto& shape, auto& options) { return full(shape, 3, options); });
  backward(linear(linear(ones({1}), w), params.root().tie("second", w)));
  check_close(w.grad(), {6});
  AdamW(params, {.lr = 0.1, .weight_decay = 0}).step();
  check_close(w, {2.9});
}

TEST_CASE("a gradient that is not finite changes no parameter") {
  const Params params;
  const Tensor w = params.root().param("w", {2}, init::ones);
  backward(sum(w * f32({1, inf}, {2})));
  AdamW optimizer(params, {.lr = 0.1, .weight_decay = 0, .clip = 1});
  optimizer.step();
  check_close(w, {1, 1}, 0);

  std::vector<int> batches(1);
  check_error([&] { train(optimizer, batches, [&](int) { return sum(sqrt(w * 0)); }); },
              {"gradient", "step 1"});

  backward(sum(w * 1e20));  // finite, though its square is not
  optimizer.step();
  check_close(w, {0.9, 0.9});
}

TEST_CASE("steps in an arena leave nothing in it") {
  const Params params;
  const Linear layer{params.root(), 4, 4};
  AdamW optimizer(params);
  const MemoryPool arena({.capacity = 1 << 16, .arena = true});
  const UsePool use(arena);
  std::vector<int> batches(500);
  train(optimizer, batches, [&](int) { return sum(layer(ones({4}))); });
  CHECK(arena.stats().in_use == 0);
}

TEST_CASE("the weight average counts update t as t (t + 1) ... (t + 7)") {
  const Params trained;
  const Params averaged;
  const Tensor weight = detach(trained.root().param("w", {19}, init::zeros));
  check_error([&] { WeightAverage(trained, averaged).update(); }, {"has no w"});
  const Tensor result = averaged.root().param("w", {19}, init::normal());
  WeightAverage average(trained, averaged);
  double weighted = 0;
  double total = 0;
  for (int t = 1; t <= 30; ++t) {
    fill(weight, t);
    average.update();
    const double count = std::tgamma(t + 8) / std::tgamma(t);
    weighted += count * t;
    total += count;
    check_close(result, Values(19, weighted / total));
  }
}

TEST_CASE("bf16 parameters move by steps too small for them, and are saved as their masters") {
  const Params params({.dtype = DType::BF16});
  const Tensor w = params.root().param("w", {19}, init::ones);
  AdamW optimizer(params, {.lr = 1e-4, .weight_decay = 0});
  const auto descend = [&](int steps) {
    for (int i = 0; i < steps; ++i) {
      backward(sum(w));
      optimizer.step();
    }
  };
  descend(100);
  check_close(w, Values(19, 0.98828125), 0);

  const TempFolder folder;
  save(params, folder / "w");
  const Params opened = Params::open(folder / "w", {.dtype = DType::BF16});
  check_close(opened.root().param("w", {19}, init::zeros), Values(19, 0.98828125), 0);
  check_close(opened.masters().at("w"), Values(19, 0.99));

  fill(slice(detach(w), 0, 0, 1), 2);  // the master has to follow, there alone
  descend(1);
  check_close(slice(params.masters().at("w"), 0, 0, 2), {1.9999, 0.9899}, 2e-6);
  load(params, folder / "w");
  check_close(params.masters().at("w"), Values(19, 0.99));
}

TEST_CASE("bucketed batches have few shapes, keep to the limit, and hold the same pairs") {
  std::mt19937 random(1);
  std::vector<IdPair> pairs;
  for (int i = 0; i < 3000; ++i) {
    const std::size_t length = 1 + random() % 40;
    pairs.push_back({Ids(length + random() % 5, 3), Ids(length, 3 + i % 9)});
  }
  const Run run{1};
  const Inference inference;
  const auto survey = [&](bool bucketed) {
    const TokenBatches batches(pairs, {.tokens = 256, .bucketed = bucketed});
    std::set<Ids> shapes;
    double total = 0;
    for (std::size_t i = 0; i < batches.size(); ++i) {
      const PairBatch batch = batches[i];
      CHECK(batch.gold.numel() <= 256);
      shapes.insert({batch.gold.size(0), batch.gold.size(1), batch.source.ids.size(1)});
      total += run.model.loss(batch).item<double>() * static_cast<double>(batch.tokens);
    }
    return std::pair(shapes.size(), total);
  };
  const auto [plain_shapes, plain_loss] = survey(false);
  const auto [few_shapes, bucketed_loss] = survey(true);
  CHECK(2 * few_shapes < plain_shapes);
  check_close({bucketed_loss}, {plain_loss});
}

TEST_CASE("schedules") {
  const Schedule root = inverse_sqrt(2, 100);
  check_close({root(1), root(100), root(400), inverse_sqrt(2, 0)(1)}, {0.02, 2, 1, 2});
  const Schedule wave = cosine(3, 10, 110, 1);
  check_close({wave(5), wave(10), wave(60), wave(110), wave(999)}, {1.5, 3, 2, 1, 1});
}

TEST_CASE("a Transformer learns to copy, and asks the system for no more memory meanwhile") {
  const MemoryPool pool;
  const UsePool use(pool);
  const Run run{1};
  std::vector<PoolStats> after_epoch;
  run.train_for(
      {.epochs = 40, .hooks = {{[&](const TrainState&) { after_epoch.push_back(pool.stats()); }}}});
  CHECK(after_epoch.back().device_requests == after_epoch.front().device_requests);
  CHECK(after_epoch.back().in_use == after_epoch.front().in_use);

  const std::vector<Ids> sources = {{3, 4, 5}, {11, 7, 9, 8}};
  const auto found = beam_search(run.model, pad_sources(sources), {10, 10});
  CHECK(found[0][0].ids == sources[0]);
  CHECK(found[1][0].ids == sources[1]);
}

TEST_CASE("the same seed gives the same weights, alone or beside another thread's training") {
  const auto first = weights_after_training(1);
  const auto second = weights_after_training(2);
  CHECK(first != second);
  auto other = std::async(std::launch::async, weights_after_training, 2);
  CHECK(weights_after_training(1) == first);
  CHECK(other.get() == second);
}

TEST_CASE("the trainer takes any batches, weighs the loss by tokens and runs hooks on time") {
  struct Batch {
    double loss;
    int64_t tokens;
  };
  const Params params;
  const Tensor w = params.root().param("w", {}, init::ones);
  AdamW optimizer(params, {.lr = 0});
  std::vector<Batch> batches = {{4, 1}, {1, 3}};
  const auto loss_of = [&](const Batch& batch) { return w * batch.loss; };
  CHECK(train(optimizer, batches, loss_of).loss == 1.75);

  Ids steps;
  train(optimizer, batches, loss_of,
        {.epochs = 0,
         .steps = 7,
         .hooks = {{[&](const TrainState& state) { steps.push_back(state.step); }, 3}}});
  CHECK(steps == Ids{2, 3, 4, 6, 7});

  batches[1].loss = not_a_number;
  check_error([&] { train(optimizer, batches, loss_of); }, {"diverged", "step 2"});
}

TEST_CASE("padding does not change a pair's loss") {
  const Run run{1};
  const Inference inference;
  const std::vector<IdPair> pairs = {{{3}, {4, 5, 6, 7}}, {{8, 9, 10, 11}, {3}}};
  const auto total = [&](std::span<const IdPair> some) {
    const PairBatch batch = make_batch(some);
    return run.model.loss(batch, 0.1).item<double>() * static_cast<double>(batch.tokens);
  };
  check_close({total(pairs)}, {total({&pairs.front(), 1}) + total({&pairs.back(), 1})});
}

TEST_SUITE_END();
