#pragma once

#include <weft/device/kernels/args.h>

namespace weft {

/// Tensors are [batch, heads, positions, depth] with a last stride of 1.
struct AttentionProblem {
  int64_t batch, heads, queries, keys, depth, value_depth;
  double scale;
  bool causal;                 ///< query i sees the keys up to i + keys - queries
  const int64_t* key_lengths;  ///< [batch], or null
  StridedInput mask;           ///< [batch, heads, queries, keys] with any strides, or null
  StridedInput q, k, v;
};

struct AttentionArgs {
  DType dtype;
  AttentionProblem problem;
  StridedOutput y;
};

struct AttentionBackwardArgs {
  DType dtype;
  AttentionProblem problem;
  StridedInput dy;
  StridedOutput dq, dk, dv;
  void* dmask;  ///< [batch, heads, queries, keys], filled with zeros beforehand; or null
};

struct AttentionKernels {
  Kernel<AttentionArgs> forward;
  Kernel<AttentionBackwardArgs> backward;
};

}  // namespace weft
