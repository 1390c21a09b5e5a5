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

  Shape q_shape() const { return {batch, heads, queries, depth}; }
  Shape k_shape() const { return {batch, heads, keys, depth}; }
  Shape v_shape() const { return {batch, heads, keys, value_depth}; }
  Shape y_shape() const { return {batch, heads, queries, value_depth}; }
};

struct AttentionArgs {
  DType dtype;
  AttentionProblem problem;
  StridedOutput y;
  /// [2, batch, heads, queries] in the compute dtype, for a device that wants to leave its backward
  /// kernel something; null if there will be no backward.
  void* statistics;
};

struct AttentionBackwardArgs {
  DType dtype;
  AttentionProblem problem;
  StridedInput y;
  const void* statistics;
  StridedInput dy;
  StridedOutput dq, dk, dv;
  void* dmask;  ///< [batch, heads, queries, keys], of zeros in the compute dtype; or null
};

struct AttentionKernels {
  Kernel<AttentionArgs> forward;
  Kernel<AttentionBackwardArgs> backward;
};

}  // namespace weft
