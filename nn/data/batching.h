// What the sources of batches share.
#pragma once

#include <weft/core/rounding.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>

namespace weft {

/// Up to the next number with three significant bits, so that captured steps meet few shapes.
inline int64_t bucket_of(int64_t size) {
  const int64_t unit =
      std::max<int64_t>(static_cast<int64_t>(std::bit_floor<std::uint64_t>(size)) / 4, 1);
  return round_up(size, unit);
}

inline std::mt19937_64 epoch_generator(std::uint64_t seed, int64_t epoch) {
  std::seed_seq seeds{seed, seed >> 32, static_cast<std::uint64_t>(epoch)};
  return std::mt19937_64(seeds);
}

}  // namespace weft
