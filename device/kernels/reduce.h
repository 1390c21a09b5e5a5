#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// A NaN is the maximum and the minimum.
enum class Fold : std::uint8_t { Sum, SumOfSquares, Max, Min };

/// Folds [outer, count, inner] over its middle axis, into the compute dtype.
struct FoldArgs {
  DType dtype;
  Fold fold;
  int64_t outer, count, inner;
  const void* x;
  int64_t outer_step, count_step;  ///< the last axis that is longer than 1 has a step of 1
  Output result;                   ///< only sums accumulate
};

/// Running sums of [outer, count, inner] along its middle axis.
struct ScanArgs {
  DType dtype;  ///< a compute dtype, or i64
  int64_t outer, count, inner;
  bool reversed;
  const void* x;
  void* y;
};

struct ReduceKernels {
  Kernel<FoldArgs> fold;
  Kernel<ScanArgs> cumsum;
};

}  // namespace weft
