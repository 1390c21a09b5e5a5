#include <weft/core/capture.h>

#include "support/testing.h"

TEST_SUITE_BEGIN("cuda");

TEST_CASE("a captured function is called twice for each shape, and its results last") {
  int calls = 0;
  const Tensor factor = full({}, 2);
  const Captured scaled([&](const Tensors& x) {
    ++calls;
    return Tensors{relu(x[0]) * factor, sum(x[0])};
  });
  std::vector<Tensors> results;
  for (int i = 0; i < 8; ++i) {
    fill(factor, i);
    results.push_back(scaled({full({1 + i % 2}, i)}));
  }
  CHECK(calls == 4);
  for (int i = 0; i < 8; ++i) {
    check_close(results[i][0], Values(1 + i % 2, i * i));
    check_close(results[i][1], {(1.0 + i % 2) * i});
  }
}

TEST_CASE("replays draw the numbers that plain calls would") {
  const auto draws = [](const Tensors& x) {
    const Tensor first = dropout(x[0], 0.5);
    const Tensor fixed = [] {
      const RandomScope own({.seed = 9});
      return rand({32});
    }();
    return Tensors{concat({first, fixed, rand({32})}, 0)};
  };
  const auto all_of = [](const auto& function) {
    const RandomScope scope({.seed = 3});
    Tensors all;
    for (int i = 0; i < 4; ++i) all.insert(all.end(), {function({ones({32})})[0], rand({2})});
    return concat(all, 0).to_vector<double>();
  };
  CHECK(all_of(Captured(draws)) == all_of(std::function<Tensors(const Tensors&)>(draws)));
}

TEST_CASE("gradients that a replay works out side by side have a plain call's bits") {
  const Tensor weight = randn({16, 16}).require_grad();
  const Tensor gain = randn({16}).require_grad();
  const Tensor bias = randn({16}).require_grad();
  const auto gradients = [&](const Tensors& inputs) {
    const Tensor x = detach(inputs[0]).require_grad();
    const Tensor twice_used = layer_norm(linear(weight, weight), gain, gain);
    const Tensor y = layer_norm(linear(x, twice_used, bias), gain, bias);
    return grad(sum(y * inputs[0]), {x, weight, gain, bias});
  };
  const Captured captured(gradients);
  for (int call = 0; call < 3; ++call) {
    const Tensor x = randn({2100, 16});  // enough rows for a sum to need memory for its parts
    const Tensors expected = gradients({x});
    const Tensors actual = captured({x});
    for (std::size_t i = 0; i < expected.size(); ++i)
      check_close(actual[i], expected[i].to_vector<double>(), 0);
  }
}

TEST_CASE("a capture goes on after one of its branches has failed") {
  const Captured step([](const Tensors& inputs) {
    Tensor doubled;
    const auto fails = [&] {
      doubled = inputs[0] * 2;
      throw Error("no luck");
    };
    check_error([&] { side_by_side(default_device(), true, [] {}, fails); }, {"no luck"});
    return Tensors{doubled + 1};
  });
  for (const double x : {1, 2, 3}) check_close(step({full({1}, x)})[0], {2 * x + 1});
}

TEST_CASE("a replay counts as a change to what it writes") {
  const Tensor kept = ones({2});
  const Captured overwrite([&](const Tensors& x) {
    copy_into(kept, x[0]);
    return Tensors{};
  });
  for (int i = 0; i < 2; ++i) overwrite({ones({2})});
  const Tensor loss = sum(kept * ones({2}).require_grad());
  overwrite({zeros({2})});
  check_error([&] { backward(loss); }, {"mul", "changed in place"});
}

TEST_CASE("what a replay could not repeat is an error, after which the GPU still works") {
  Tensor stash;
  const auto check_refused = [&](const std::function<void(const Tensor&)>& body,
                                 const std::string& cause) {
    const Captured function([&](const Tensors& x) {
      body(x[0]);
      return Tensors{};
    });
    check_error(
        [&] {
          for (int call = 0; call < 2; ++call) {
            stash = ones({});
            function({ones({})});
          }
        },
        {cause});
    check_close(sum(ones({3})), {3});
  };
  check_refused([](const Tensor& x) { x.item<float>(); }, "reading a tensor on the host");
  check_refused([](const Tensor&) { ids({1}); }, "a copy from the host");
  check_refused([](const Tensor&) { synchronize(); }, "waiting");
  check_refused([](const Tensor& x) { fill(x, 0); }, "changed one of its inputs");
  check_refused([&](const Tensor& x) { stash = x * 2; }, "kept a tensor");
  check_refused([&](const Tensor& x) { std::exchange(stash, {}) + x; }, "used up a tensor");
}

TEST_CASE("a tensor that a first run leaves behind is safe from replays") {
  Tensor made_once;
  const Captured function([&](const Tensors& x) {
    if (x[0].numel() == 2 && !made_once.defined()) made_once = x[0] * 1;
    return Tensors{x[0] + 100 + 100};
  });
  for (const int64_t size : {1, 1, 2, 1, 2, 1})
    check_close(function({ones({size}), {}})[0], Values(size, 201));
  check_close(made_once, {1, 1});
}

TEST_CASE("a captured step reserves its memory once") {
  constexpr int64_t bytes = 200 << 20;
  const Captured function([&](const Tensors& x) {
    empty({bytes / 4});
    return x;
  });
  const std::size_t before = default_pool().stats().reserved;
  for (int call = 0; call < 3; ++call) function({ones({})});
  CHECK(default_pool().stats().reserved < before + bytes);
}

TEST_CASE("gradients that a replay would miss, or that a failed capture left, are errors") {
  const Params params;
  const Tensor w = params.root().param("w", {}, init::ones);
  AdamW optimizer(params);
  bool reads = false;
  const Captured step([&](const Tensors& x) {
    backward(sum(w * x[0]));
    if (reads) w.item<float>();
    optimizer.step();
    return Tensors{};
  });
  for (const int64_t size : {1, 1, 2}) step({ones({size})});
  backward(w * 100);
  check_error([&] { step({ones({1})}); }, {"w has a gradient from outside"});
  w.clear_grad();
  reads = true;
  check_error([&] { step({ones({2})}); }, {"reading a tensor"});
  check_error([&] { backward(w * 2); }, {"never computed", "clear_grad"});
}

TEST_CASE("a captured step may change a bf16 parameter in place") {
  const Params params({.dtype = DType::BF16});
  const Tensor w = params.root().param("w", {}, init::ones);
  AdamW optimizer(params, {.lr = 0});
  const Captured step([&](const Tensors&) {
    backward(w * 1);
    optimizer.step();
    copy_into(detach(w), detach(w) / 2);
    return Tensors{};
  });
  for (int call = 0; call < 6; ++call) step({ones({})});
  check_close(params.masters().at("w"), {1.0 / 64}, 0);
}

TEST_CASE("replays of a step with recomputation, recurrence and any optimiser equal plain steps") {
  const auto schedule = inverse_sqrt(0.05, 3);
  const std::function<Optimizer(const Params&)> makers[] = {
      [&](const Params& params) -> Optimizer { return SGD(params, {schedule, 0.9, true}); },
      [&](const Params& params) -> Optimizer { return Muon(params, {.lr = schedule}); },
      [&](const Params& params) {
        return Optimizer(params, {.lr = schedule, .clip = 1}, [](Update& update) {
          Tensor& squares = update.state("squares");
          squares += update.gradient * update.gradient;
          update.value -= update.rate * update.gradient * rsqrt(squares + 1e-3);
        });
      }};
  for (const auto& make : makers) {
    const auto trained = [&](bool capture) {
      const RandomScope random({.seed = 3});
      const Params params;
      const GRU gru{params.root() / "gru", 3, 3};
      const Linear linear{params.root() / "linear", 3, 3};
      Optimizer optimizer = make(params);
      const std::function<Tensors(const Tensors&)> plain = [&](const Tensors& x) {
        const auto block = [&](const Tensor& h) { return dropout(linear(h), 0.3); };
        backward(variance(recompute(block, gru(x[0]).output)));
        optimizer.step();
        return Tensors{};
      };
      const auto step = capture ? Captured(plain) : plain;
      for (int call = 0; call < 4; ++call) step({randn({2, 2, 3})});
      return concat({linear.weight, gru.weights()[0].weight_hh}).to_vector<double>();
    };
    CHECK(trained(true) == trained(false));
  }
}

TEST_SUITE_END();
