#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Ties keep their order.
struct Order {
  bool descending;
  bool nan_first;
};

/// The places of each row's first k elements in an order.
struct TopKArgs {
  DType dtype;  ///< a compute dtype, or i64
  int64_t rows;
  int64_t width;  ///< below 2^32
  int64_t k;
  Order order;
  const void* x;
  int64_t* places;  ///< [rows, k]
  /// [rows, k]: the row's log-softmax at those places. Only `top_log_softmax` writes it.
  void* log_probabilities = nullptr;
};

struct OrderKernels {
  Kernel<TopKArgs> topk;
  /// For a compute dtype, in descending order.
  Kernel<TopKArgs> top_log_softmax;
};

}  // namespace weft
