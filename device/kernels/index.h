// Kernels that follow indices. An index out of range is a Fault that names `op`. Sums are in a
// compute dtype or, along an axis, i64, and in a fixed order.
#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Gather: to[i] = from[ids[i]]. Scatter: to[ids[i]] += from[i].
struct RowIndexArgs {
  const char* op;
  DType dtype;
  int64_t count, table_rows, width;
  const int64_t* ids;
  const void* from;
  void* to;
  /// With these a scatter is a sparse product: to[ids[i]] += weights[i] from[sources[i]].
  const void* weights = nullptr;
  const int64_t* sources = nullptr;
  int64_t source_rows = 0;
};

/// `ids` is [outer, count, inner], and indexes the middle axis of a table [outer, size, inner].
/// Gather: to[o, c, i] = from[o, ids[o, c, i], i]. Scatter: to[o, ids[o, c, i], i] += from[o, c,
/// i].
struct AxisIndexArgs {
  const char* op;
  DType dtype;
  int64_t outer, count, inner, size;
  StridedInput ids, from;
  void* to;

  /// Of an id, for an error. Axes along which the ids only repeat do not count.
  constexpr int64_t place_of(int64_t o, int64_t c, int64_t i) const {
    const int64_t line = (ids.strides[0] != 0 ? o : 0) * count + c;
    return ids.strides[2] != 0 ? line * inner + i : line;
  }
};

/// A Fault with this message, unless the flag is set.
struct RequireArgs {
  const char* message;
  const bool* flag;
};

struct IndexKernels {
  Kernel<RowIndexArgs> gather_rows, scatter_add_rows;
  Kernel<AxisIndexArgs> gather, scatter_add;
  Kernel<RequireArgs> require;
};

}  // namespace weft
