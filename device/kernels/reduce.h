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

/// The places of each row's k largest elements, largest first. NaN is largest; ties go to the
/// first.
struct TopKArgs {
  DType dtype;
  int64_t rows, width, k;
  const void* x;
  int64_t *places, *flat_places;  ///< [rows, k]: within the row, and within all of x
};

struct ReduceKernels {
  Kernel<SumArgs> sum;
  Kernel<ArgmaxArgs> argmax;
  Kernel<TopKArgs> topk;
};

}  // namespace weft
