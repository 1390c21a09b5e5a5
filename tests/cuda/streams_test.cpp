// In the emulator a stream does nothing until it is waited for, so each of these fails for certain
// if a dependency is missing.
#include <future>

#include "support/testing.h"

TEST_SUITE_BEGIN("cuda");

TEST_CASE("a stream reads what another wrote, and writes only once the other has read") {
  const Tensor x = full({1000}, 2) + 1;
  Tensor read_there;
  {
    const UseStream use(Stream{default_device()});
    check_close(sum(x), {3000});
    read_there = x * 2;
  }
  fill(x, 0);
  synchronize();
  check_close(sum(read_there), {6000});
}

TEST_CASE("memory that another stream still uses is not handed out again, or given back") {
  for (const std::size_t capacity : {0, 1 << 20}) {
    MemoryPool pool({.capacity = capacity});
    Tensor x = full({1000}, 1, {.pool = &pool});
    Tensor doubled;
    {
      const UseStream use(Stream{default_device()});
      doubled = x * 2;
      x = {};
    }
    check_close(sum(full({1000}, 7, {.pool = &pool})), {7000});
    full({1000}, 8, {.pool = &pool});
    pool.trim();
    CHECK(pool.stats().reserved == 0);
    check_close(sum(doubled), {2000});
  }
}

TEST_CASE("replays on different streams take turns") {
  const Tensor total = zeros({});
  const Captured add([&](const Tensors& x) {
    copy_into(total, total + x[0]);
    return Tensors{};
  });
  for (int i = 1; i <= 5; ++i) {
    const UseStream use(Stream{default_device()});
    add({full({}, i)});
  }
  check_close(total, {15});
}

TEST_CASE("the host may reuse its memory as soon as an upload returns") {
  std::vector<float> values(100'000);
  std::vector<Tensor> uploaded;
  for (int i = 0; i < 100; ++i) {
    std::ranges::fill(values, i);
    uploaded.push_back(from_values(values, {100'000}));
  }
  for (int i = 0; i < 100; ++i)
    CHECK(uploaded[i].to_vector<float>() == std::vector<float>(100'000, i));
}

TEST_CASE("threads share tensors, and the gradient crosses devices") {
  const Tensor x = to(f32({1, 2}, {2}), Device::cpu()).require_grad();
  const Tensor y = to(x, default_device());
  const auto on_own_stream = [y] {
    const UseStream use(Stream{y.device()});
    return y * y;
  };
  auto other = std::async(std::launch::async, on_own_stream);
  const Tensor own = on_own_stream();
  backward(sum(own + other.get()));
  CHECK(x.grad().device() == Device::cpu());
  check_close(x.grad(), {4, 8});
}

TEST_CASE("running out of memory is one error, with the pool's figures") {
  MemoryPool pool;
  const Tensor kept = ones({64}, {.pool = &pool});
  check_error([&] { empty({int64_t{1} << 40}, {.pool = &pool}); },
              {"out of memory on cuda:0", "4398046511104 bytes asked for", "256 in use",
               "67108864 reserved"});
  check_close(sum(kept), {64});
}

TEST_SUITE_END();
