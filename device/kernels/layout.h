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

struct LayoutKernels {
  Kernel<CopyArgs> copy;
  Kernel<FillArgs> fill;
};

}  // namespace weft
