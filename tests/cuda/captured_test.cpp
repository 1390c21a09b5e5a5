#include "support/testing.h"

using Tensors = Captured::Tensors;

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

TEST_SUITE_END();
