#include <cmath>

#include "support/testing.h"

namespace {

/// Parameters a and b, of 1 each, whose gradients are 2.
struct Pair {
  Params params;
  Tensor a = params.root().param("a", {1}, init::ones);
  Tensor b = params.root().param("b", {1}, init::ones);

  void step(Optimizer& optimizer, double slope = 2) const {
    backward(sum(a + b) * slope);
    optimizer.step();
  }
};

void momentum_rule(Update& update) {
  Tensor& velocity = update.state("velocity");
  velocity = 0.5 * velocity + update.gradient + update.weight_decay * update.value;
  update.value -= update.rate * velocity;
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("SGD and Adam by hand") {
  const auto after_two_steps = [](const auto& make) {
    const Pair pair;
    auto optimizer = make(pair.params);
    pair.step(optimizer);
    pair.step(optimizer);
    return pair.a;
  };
  check_close(after_two_steps([](auto& p) { return SGD(p, {.lr = 0.1}); }), {0.6});
  check_close(after_two_steps([](auto& p) { return SGD(p, {.lr = 0.1, .momentum = 0.5}); }), {0.5});
  check_close(after_two_steps(
                  [](auto& p) { return SGD(p, {.lr = 0.1, .momentum = 0.5, .nesterov = true}); }),
              {0.35});
  check_close(after_two_steps([](auto& p) { return SGD(p, {.lr = 0.1, .weight_decay = 1}); }),
              {0.43});
  // The gradients are 3 and 2.9 with the decay; without moments each step is the rate.
  check_close(after_two_steps([](auto& p) {
                return Adam(p, {.lr = 0.1, .beta1 = 0, .beta2 = 0.5, .weight_decay = 1});
              }),
              {0.9 - 0.1 * 2.9 / std::sqrt((0.25 * 9 + 0.5 * 2.9 * 2.9) / 0.75)});
}

TEST_CASE("groups and freezing go by name, and a pattern that fits nothing is an error") {
  const Pair pair;
  SGD optimizer(pair.params,
                {.lr = 0.1,
                 .weight_decay = 1,
                 .groups = {{.names = {"b"}, .lr_scale = 2, .weight_decay = 0}, {{"*"}}}});
  pair.step(optimizer);
  check_close(concat({pair.a, pair.b}), {0.7, 0.6});
  backward(sum(pair.a));
  pair.params.freeze({"a"});
  pair.step(optimizer);
  check_close(concat({pair.a, pair.b}), {0.7, 0.2});
  pair.params.unfreeze({"*"});
  pair.step(optimizer);
  check_close(pair.a, {0.43});

  check_error([&] { pair.params.freeze({"a", "c*"}); }, {"freeze", "'c*'"});
  CHECK(pair.a.requires_grad());
  check_error([&] { SGD(pair.params, {.groups = {{{"c"}}}}).step(); }, {"SGD", "'c'"});
}

TEST_CASE(
    "a user's rule gets clipping, groups, masters and skipped steps as the built-in ones do") {
  for (const DType dtype : {DType::F32, DType::BF16}) {
    const Pair mine{Params({.dtype = dtype})};
    const Pair theirs{Params({.dtype = dtype})};
    const std::vector<ParamGroup> groups = {{.names = {"b"}, .lr_scale = 3}};
    Optimizer own(mine.params,
                  {.lr = inverse_sqrt(0.01, 2),
                   .weight_decay = 0.1,
                   .clip = 2,
                   .no_decay = {"a"},
                   .groups = groups},
                  momentum_rule);
    SGD built_in(theirs.params, {.lr = inverse_sqrt(0.01, 2),
                                 .momentum = 0.5,
                                 .weight_decay = 0.1,
                                 .clip = 2,
                                 .no_decay = {"a"},
                                 .groups = groups});
    for (const double slope : {1.0, 4.0, not_a_number, 0.0, inf, -2.0}) {
      mine.step(own, slope);
      theirs.step(built_in, slope);
      for (const char* name : {"a", "b"}) {
        check_close(mine.params.masters().at(name),
                    theirs.params.masters().at(name).to_vector<double>());
        check_close(mine.params.named().at(name),
                    theirs.params.named().at(name).to_vector<double>());
      }
    }
    CHECK(mine.b.item<double>() < 0.95);
  }
  const Pair pair;
  Optimizer wrong(pair.params, {}, [](Update& update) { update.value = zeros({3}); });
  check_error([&] { pair.step(wrong); }, {"value of a", "[1]", "[3]"});
}

TEST_CASE("Muon evens out a matrix's singular values, and leaves the rest to AdamW") {
  const Params params;
  const Tensor matrix = params.root().param("matrix", {2, 3}, init::zeros);
  const Tensor table = params.root().param("table", {2, 3}, init::zeros);
  Muon optimizer(params, {.lr = 1, .adamw = {"table"}});
  backward(sum((matrix + table) * f32({-30, 0, 0, 0, -4, 0}, {2, 3})));
  optimizer.step();
  Values expected(6);
  for (const auto& [place, singular] : {std::pair(0, 30.0), std::pair(4, 4.0)}) {
    double& x = expected[place] = singular / std::hypot(30, 4);
    for (int step = 0; step < 5; ++step)
      x = 3.4445 * x - 4.7750 * std::pow(x, 3) + 2.0315 * std::pow(x, 5);
  }
  check_close(matrix, expected, 1e-4);
  check_close(table, {1, 0, 0, 0, 1, 0});
}

TEST_SUITE_END();
