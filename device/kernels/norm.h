#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Without `centred` the mean is taken as 0, which makes it RMS norm.
struct LayerNormArgs {
  DType dtype;
  bool centred;
  int64_t rows, width;
  double epsilon;
  const void *x, *weight;
  const void* bias;  ///< or null
  void* y;
  /// [rows, 2] in the compute dtype: the mean and the inverse standard deviation.
  void* statistics;
};

/// The outputs are written in this order, since they may be one and the same gradient.
/// `dweight` and `dbias` are in the compute dtype.
struct LayerNormBackwardArgs {
  DType dtype;
  bool centred;
  int64_t rows, width;
  const void *dy, *x, *weight, *statistics;
  Output dx, dweight, dbias;
};

struct NormKernels {
  Kernel<LayerNormArgs> layer_norm;
  Kernel<LayerNormBackwardArgs> layer_norm_backward;
};

}  // namespace weft
