// Softmax and its losses, over the rows of a [rows, classes] matrix.
#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

struct SoftmaxArgs {
  DType dtype;
  int64_t rows, classes;
  bool logarithmic;
  const void* x;
  void* y;
};

struct SoftmaxBackwardArgs {
  DType dtype;
  int64_t rows, classes;
  bool logarithmic;
  const void *y, *dy;
  Output dx;
};

/// Checks the labels and gives each row its share of the loss: 0 for padding, and otherwise 1, or
/// for a mean, 1 over the number of such rows. That count never visits the host.
struct RowWeightArgs {
  const char* op;  ///< named when a label is out of range
  DType dtype;
  int64_t rows, classes, ignore_index;
  bool mean;
  const int64_t* labels;
  void* weights;
};

/// Each row's loss and, in the same visit, its gradient `exp(y) - gold`; both times its weight.
struct CrossEntropyArgs {
  DType dtype;
  int64_t rows, classes;
  double smoothing;
  const void* x;
  const int64_t* labels;
  const void* weights;
  void* losses;
  void* dx;  ///< null if not wanted; may be x
};

/// Multiplies each row by its factor in place, and leaves it untouched where that is 1.
struct ScaleRowsArgs {
  DType dtype;
  int64_t rows, width;
  const void* factors;
  void* x;
};

/// Copies rows, with zeros in place of those whose weight is 0.
struct ClearPaddingArgs {
  DType dtype;
  int64_t rows, width;
  const void *weights, *x;
  void* y;
};

struct SoftmaxKernels {
  Kernel<SoftmaxArgs> forward;
  Kernel<SoftmaxBackwardArgs> backward;
  Kernel<RowWeightArgs> row_weights;
  Kernel<CrossEntropyArgs> cross_entropy;
  Kernel<ScaleRowsArgs> scale_rows;
  Kernel<ClearPaddingArgs> clear_padding;
  /// How many rows of logits a fused projection and loss should hold at a time.
  int64_t (*logit_rows)(int64_t classes, DType dtype);
};

}  // namespace weft
