// Gold as kernels read it, and the kernels that prepare it. Values are in the compute dtype.
#pragma once

#include <weft/device/kernels/softmax.h>

#include <optional>

namespace weft {

/// One of `dense`, `labels` and `row_starts` is set.
struct GoldInput {
  const void* dense = nullptr;     ///< laid out like the scores
  DType dense_dtype = DType::F32;  ///< the compute dtype, f16 or bf16
  const int64_t* labels = nullptr;
  /// Row r's entries are [row_starts[r], row_starts[r + 1]), in the order of their classes.
  const int64_t *row_starts = nullptr, *entry_classes = nullptr;
  const void* entry_values = nullptr;

  double smoothing = 0;
  const void* class_weights = nullptr;
};

/// Checks a sparse tensor's coordinates, sorts its entries into rows and adds up repeated ones.
struct SortEntriesArgs {
  const char* op;  ///< named when a coordinate is out of range
  DType dtype;
  Shape shape;
  RowLayout layout;
  int64_t count;
  const int64_t* coordinates;
  const void* values;
  int64_t *row_starts, *entry_classes;
  void* entry_values;
};

/// What sparse entries are sorted by: the row times the classes, plus the class. None if the
/// coordinate is out of range.
constexpr std::optional<int64_t> entry_key(const Shape& shape, const RowLayout& layout,
                                           const int64_t* coordinate) {
  int64_t flat = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (coordinate[axis] < 0 || coordinate[axis] >= shape[axis]) return std::nullopt;
    flat = flat * shape[axis] + coordinate[axis];
  }
  const auto [outer, classes, inner, gap] = layout;
  return (flat / (classes * inner) * inner + flat % inner) * classes + flat / inner % classes;
}

/// Checks the labels, and gives each row its share of the loss: 0 for padding, and otherwise its
/// given weight, which a mean divides by the total. That total never visits the host.
struct RowShareArgs {
  const char* op;  ///< named when a label is out of range
  DType dtype;
  RowLayout layout;
  GoldInput gold;
  int64_t ignore_index;
  const void* row_weights;  ///< null for all 1
  bool mean;
  void* shares;
};

/// Copies rows of any floating dtype, with zeros in place of those whose share is 0.
struct ClearPaddingArgs {
  DType dtype;
  int64_t rows, width;
  const void *shares, *x;
  void* y;
};

struct GoldKernels {
  Kernel<SortEntriesArgs> sort_entries;
  Kernel<RowShareArgs> row_shares;
  Kernel<ClearPaddingArgs> clear_padding;
};

}  // namespace weft
