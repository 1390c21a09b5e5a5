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

/// Copies the diagonals from `first` to `last` of [matrices, rows, columns], and zeroes the rest.
struct BandArgs {
  DType dtype;
  int64_t matrices, rows, columns;
  int64_t first, last;
  StridedInput x;
  void* y;

  /// Where a row starts in x. They are counted through all the matrices.
  constexpr int64_t start_of(int64_t row) const {
    return row / rows * x.strides[0] + row % rows * x.strides[1];
  }
};

struct LayoutKernels {
  Kernel<CopyArgs> copy;
  Kernel<FillArgs> fill;
  Kernel<BandArgs> band;
};

}  // namespace weft
