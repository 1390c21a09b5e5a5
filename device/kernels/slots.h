// Attention for one step of a search, over keys and values that stay where they were first put.
#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Places are not checked.
struct SlotAttentionArgs {
  DType dtype;
  int64_t rows, heads, depth, keys;
  double scale;
  const int64_t* places;  ///< [rows, keys]: the slots that a row sees, and then -1 for padding
  const void* q;          ///< [rows, heads, depth]
  const void *k, *v;      ///< [slots, heads, depth]
  void* y;                ///< like q
};

/// to[places[i]] = from[i], for distinct places that are not checked.
struct FillSlotsArgs {
  DType dtype;
  int64_t rows, width;
  const int64_t* places;
  const void* from;
  void* to;
};

struct SlotKernels {
  Kernel<SlotAttentionArgs> attend;
  Kernel<FillSlotsArgs> fill;
};

}  // namespace weft
