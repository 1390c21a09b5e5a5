#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Names one op's random numbers. Element i's number depends on this and on i alone.
struct RandomStream {
  /// Seed, step, rank, and what to add to `op`: in device memory, so that a replayed step can draw
  /// anew.
  const int64_t* position;
  std::uint64_t op;
};

struct DrawArgs {
  DType dtype;  ///< a compute dtype
  int64_t count;
  RandomStream stream;
  void* values;
};

/// y = residual + x / (1 - probability) where kept, and residual elsewhere. Also its own backward.
struct DropoutArgs {
  DType dtype;
  int64_t count;
  double probability;
  RandomStream stream;
  const void* x;
  const void* residual;  ///< null for 0; may be y
  void* y;
};

struct RandomKernels {
  Kernel<DrawArgs> uniform;  ///< in [0, 1)
  Kernel<DrawArgs> normal;
  Kernel<DropoutArgs> dropout;
};

}  // namespace weft
