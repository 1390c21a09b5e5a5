// Gold as kernels read it, and the kernels that prepare it. Values are in the compute dtype.
#pragma once

#include <weft/device/kernels/softmax.h>

namespace weft {

/// One of `dense`, `labels` and `row_starts` is set.
struct GoldInput {
  const void* dense = nullptr;     ///< laid out like the scores
  DType dense_dtype = DType::F32;  ///< the compute dtype, f16 or bf16
  const int64_t* labels = nullptr;
  /// Row r's entries are [row_starts[r], row_starts[r + 1]), each class at most once.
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

/// Copies rows, with zeros in place of those whose share is 0.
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
