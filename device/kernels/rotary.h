#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Turns each pair of elements half the last axis apart. All last strides are 1.
struct RotaryArgs {
  DType dtype;
  Shape shape;
  bool backwards;
  StridedInput x;
  StridedInput table;  ///< in the compute dtype: a row has the sines, then the cosines
  StridedOutput y;
};

struct RotaryKernels {
  Kernel<RotaryArgs> rotate;
};

}  // namespace weft
