// Where a thread has got to in its random numbers.
#pragma once

#include <weft/core/tensor.h>

#include <cstdint>

namespace weft {

/// Random numbers are a function of this position and of how many random ops the thread has run
/// since reaching it, so they do not depend on the thread count or the instruction set.
struct RandomPosition {
  std::uint64_t seed = 0;
  int64_t step = 0;
  int64_t rank = 0;
};

/// Sets this thread's position. Each thread starts at seed 0.
void manual_seed(std::uint64_t seed);

struct RandomState {
  /// The position as kernels read it, with the capture that it is for and that capture's draws.
  struct Uploaded {
    Tensor position{};
    std::uint64_t capture = 0;
    std::shared_ptr<std::uint64_t> draws{};
  };

  RandomPosition position{};
  std::uint64_t ops = 0;
  std::uint64_t set_in_capture = 0;
  Uploaded uploaded{};
};

/// This thread's state, from which its next draws on `device` can be made again.
RandomState random_state(Device device);

/// While it lives, this thread draws from elsewhere; then its earlier draws go on undisturbed.
class RandomScope {
 public:
  explicit RandomScope(const RandomPosition& position);
  static RandomScope repeating(const RandomState& earlier);
  RandomScope(const RandomScope&) = delete;
  RandomScope& operator=(const RandomScope&) = delete;
  ~RandomScope();

 private:
  RandomScope(const RandomState& inner, std::nullptr_t);

  RandomState outer_;
};

/// One op's claim on the random numbers.
struct Draw {
  /// Seed, step, rank, and what to add to `op`.
  Tensor position;
  std::uint64_t op;
};

Draw next_draw(Device device);

}  // namespace weft
