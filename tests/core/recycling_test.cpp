#include <weft/core/recycling.h>

#include <algorithm>
#include <random>
#include <thread>

#include "support/testing.h"

TEST_SUITE_BEGIN("core");

TEST_CASE("recycled records of any size never overlap, whichever thread frees them") {
  using Record = detail::RecycledVector<std::uint8_t>;
  std::vector<Record> records(400);
  std::mt19937 random(1);
  const auto replace_some = [&] {
    for (int turn = 0; turn < 2000; ++turn) {
      const std::size_t index = random() % records.size();
      records[index] = Record(1 + random() % 600, static_cast<std::uint8_t>(index));
    }
  };
  for (int round = 0; round < 3; ++round) {
    std::thread(replace_some).join();
    replace_some();
  }
  for (std::size_t index = 0; index < records.size(); ++index) {
    const Record& record = records[index];
    CHECK(std::ranges::count(record, static_cast<std::uint8_t>(index)) == std::ssize(record));
  }
}

TEST_SUITE_END();
