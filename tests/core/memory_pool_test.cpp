#include <random>

#include "support/testing.h"

namespace {

constexpr std::size_t mb = 1 << 20;

Tensor take(MemoryPool& pool, std::size_t bytes) {
  return empty({static_cast<int64_t>(bytes / 4)}, {.pool = &pool});
}

}  // namespace

TEST_SUITE_BEGIN("core");

TEST_CASE("a small tensor does not pin a large freed block") {
  for (const std::size_t small : {std::size_t{16}, 5 * mb}) {
    MemoryPool pool({.capacity = 100 * mb});
    take(pool, 60 * mb);
    const Tensor kept = take(pool, small);
    CHECK_NOTHROW(take(pool, 60 * mb));
  }
}

TEST_CASE("going over the cap is an error with the figures, and the pool goes on") {
  MemoryPool pool({.capacity = 4 * mb});
  const Tensor kept = take(pool, 3 * mb);
  check_error([&] { take(pool, 2 * mb); },
              {"2097152 bytes", "3145728 in use", "capped at 4194304"});
  CHECK_NOTHROW(take(pool, mb));
  check_error([] { empty({1LL << 56}); }, {"out of memory on cpu"});
}

TEST_CASE("blocks never overlap, and merge back into one") {
  MemoryPool pool({.capacity = 32 * mb});
  std::mt19937 random(1);
  std::vector<Tensor> live(40);
  for (int round = 0; round < 2000; ++round) {
    const std::size_t slot = random() % live.size();
    const auto mark = static_cast<double>(slot);
    if (live[slot].defined()) REQUIRE(mean(live[slot]).item<double>() == mark);
    live[slot] = take(pool, 4 + random() % (round % 2 == 0 ? 2000 : 200'000));
    fill(live[slot], mark);
  }
  live.clear();
  CHECK(pool.stats().in_use == 0);
  CHECK(pool.stats().allocations == 2000);
  CHECK_NOTHROW(take(pool, 32 * mb));
}

TEST_CASE("memory levels off over many sizes") {
  MemoryPool pool;
  for (std::size_t size = 1; size <= 1000; ++size) take(pool, size * mb / 4);
  CHECK(pool.stats().reserved == 250 * mb);
  pool.trim();
  CHECK(pool.stats().reserved == 0);

  const Params params;
  const Linear layer{params.root(), 32, 32};
  const UsePool use(pool);
  backward(sum(layer(zeros({1, 32}))));
  const PoolStats first = pool.stats();
  for (int64_t rows = 1; rows <= 1000; ++rows) backward(sum(layer(zeros({rows, 32}))));
  CHECK(pool.stats().reserved == first.reserved);
  CHECK(pool.stats().in_use == first.in_use);
}

TEST_CASE("an arena lays tensors end to end, and starts again when it is empty") {
  MemoryPool pool({.arena = true});
  Tensor first = take(pool, 1024);
  const std::byte* start = first.bytes();
  CHECK(take(pool, 1024).bytes() == start + 1024);
  CHECK(take(pool, 1024).bytes() == start + 2048);
  first = {};
  CHECK(take(pool, 1024).bytes() == start);
}

TEST_CASE("UsePool places results, which may outlive the pool") {
  const Tensor x = ones({64});
  Tensor y;
  {
    const MemoryPool pool;
    const UsePool use(pool);
    y = x + x;
    CHECK(pool.stats().in_use == 256);
  }
  check_close(y, Values(64, 2));
}

TEST_SUITE_END();
