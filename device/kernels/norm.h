#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

struct LayerNormArgs {
  DType dtype;
  int64_t rows, width;
  double epsilon;
  const void *x, *weight, *bias;
  void* y;
  void*
      statistics;  ///< [rows, 2] in the compute dtype: the mean and the inverse standard deviation
};

/// The outputs are written in this order, since they may be one and the same gradient.
/// `dweight` and `dbias` are in the compute dtype.
struct LayerNormBackwardArgs {
  DType dtype;
  int64_t rows, width;
  const void *dy, *x, *weight, *statistics;
  Output dx, dweight, dbias;
};

struct NormKernels {
  Kernel<LayerNormArgs> layer_norm;
  Kernel<LayerNormBackwardArgs> layer_norm_backward;
};

}  // namespace weft
