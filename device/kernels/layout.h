// Kernels that move elements of any dtype without arithmetic.
#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

struct CopyArgs {
  Shape shape;
  DType from_dtype, to_dtype;
  StridedInput from;
  StridedOutput to;
};

/// The element at row-major position i gets value + i step.
struct FillArgs {
  Shape shape;
  DType dtype;
  double value;
  StridedOutput to;
  double step = 0;

  constexpr double at(int64_t i) const {
    return step == 0 ? value : value + static_cast<double>(i) * step;
  }
};

/// Gather: to[i] = from[ids[i]]. Scatter: to[ids[i]] += from[i], in a compute dtype and a fixed
/// order.
struct RowIndexArgs {
  const char* op;  ///< named when an id is not in [0, table_rows)
  DType dtype;
  int64_t count, table_rows, width;
  const int64_t* ids;
  const void* from;
  void* to;
};

struct LayoutKernels {
  Kernel<CopyArgs> copy;
  Kernel<FillArgs> fill;
  Kernel<RowIndexArgs> gather_rows, scatter_add_rows;
};

}  // namespace weft
