#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// A contiguous tensor seen as [outer, classes, inner]. A row runs along the classes, and rows are
/// numbered outer-major. Arrays with one value a row are in the compute dtype.
struct RowLayout {
  int64_t outer, classes, inner;

  int64_t rows() const { return outer * inner; }
  bool operator==(const RowLayout&) const = default;
};

enum class Normalization : std::uint8_t { Softmax, LogSoftmax, Hardmax, LogSumExp };

struct SoftmaxArgs {
  DType dtype;
  RowLayout layout;
  Normalization kind;
  const void* x;
  void* y;  ///< may be x; one value a row for LogSumExp
};

struct SoftmaxBackwardArgs {
  DType dtype;
  RowLayout layout;
  bool logarithmic;
  const void *y, *dy;
  Output dx;
};

struct SoftmaxKernels {
  Kernel<SoftmaxArgs> forward;
  Kernel<SoftmaxBackwardArgs> backward;
};

}  // namespace weft
