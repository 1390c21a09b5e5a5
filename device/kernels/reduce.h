#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Sums [outer, count, inner] over its middle axis, into the compute dtype.
struct SumArgs {
  DType dtype;
  int64_t outer, count, inner;
  const void* x;
  Output sum;
};

/// The places of each row's k largest elements, largest first. NaN is largest; ties go to the
/// first.
struct TopKArgs {
  DType dtype;  ///< a compute dtype
  int64_t rows, width, k;
  const void* x;
  int64_t *places, *flat_places;  ///< [rows, k]: within the row, and within all of x
};

struct ReduceKernels {
  Kernel<SumArgs> sum;

  Kernel<TopKArgs> topk;
};

}  // namespace weft
