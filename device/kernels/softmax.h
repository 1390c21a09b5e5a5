#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// A contiguous tensor seen as [outer, classes, inner]. A row runs along the classes, and rows are
/// numbered outer-major. Arrays with one value a row are in the compute dtype.
struct RowLayout {
  int64_t outer, classes, inner;
  int64_t gap = 0;  ///< elements after each row, where a device's `LogitChunks` asks for them

  constexpr int64_t rows() const { return outer * inner; }
  constexpr int64_t start_of(int64_t row) const {
    const int64_t column = inner == 1 ? 0 : row % inner;
    return (row - column) * (classes + gap) + column;
  }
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

/// Whether the user has chosen the vendor's softmax, and it takes this work.
bool goes_to_vendor(DType dtype, const RowLayout& layout);

struct SoftmaxKernels {
  Kernel<SoftmaxArgs> forward;
  Kernel<SoftmaxBackwardArgs> backward;
};

}  // namespace weft
