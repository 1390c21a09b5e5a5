#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Sums [outer, count, inner] over its middle axis.
struct SumArgs {
  DType dtype;
  int64_t outer, count, inner;
  const void* x;
  Output sum;
};

/// The place of each row's first maximum, or of its first NaN.
struct ArgmaxArgs {
  DType dtype;
  int64_t rows, width;
  const void* x;
  int64_t* places;
};

struct ReduceKernels {
  Kernel<SumArgs> sum;
  Kernel<ArgmaxArgs> argmax;
};

}  // namespace weft
