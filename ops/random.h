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

/// While it lives, this thread draws from `position`; then its earlier draws go on undisturbed.
class RandomScope {
 public:
  explicit RandomScope(const RandomPosition& position);
  RandomScope(const RandomScope&) = delete;
  RandomScope& operator=(const RandomScope&) = delete;
  ~RandomScope();

  /// The position as kernels read it, with the capture that it is for and that capture's draws.
  struct Uploaded {
    Tensor position{};
    std::uint64_t capture = 0;
    std::shared_ptr<std::uint64_t> draws{};
  };

  struct State {
    RandomPosition position{};
    std::uint64_t ops = 0;
    std::uint64_t set_in_capture = 0;
    Uploaded uploaded{};
  };

 private:
  State outer_;
};

/// Uniform in [0, 1); rounding to f16 or bf16 may reach 1.
Tensor rand(const Shape& shape, const TensorOptions& options = {});
/// Standard normal.
Tensor randn(const Shape& shape, const TensorOptions& options = {});

/// Zeroes each element with this probability and scales up the rest. Returns `x` under Inference.
Tensor dropout(const Tensor& x, double probability);
/// residual + dropout(x), for equal shapes, in one pass.
Tensor dropout_add(const Tensor& x, const Tensor& residual, double probability);

}  // namespace weft
