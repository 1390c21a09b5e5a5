// cuDNN's fused attention, in a build that has its frontend. It takes f16 or bf16 on sm_80 and
// later, with no mask tensor; depths, and strides besides the last, that are multiples of 8; data
// aligned to 16 bytes; more than one query; and, if causal, as many keys as queries.
#pragma once

#include <weft/device/kernels/attention.h>

namespace weft::cuda {

/// [batch] each, from 1 up; or both null. They replace the problem's own.
struct CudnnLengths {
  const std::int32_t *queries, *keys;
};

// Each returns false, with the results undefined, if cuDNN has no kernel for the work. The
// statistics are [batch, heads, queries]: the logarithm of each query's sum of exponentials. What
// goes into dk and dv for padding is not defined.
bool cudnn_attention(const AttentionArgs& args, CudnnLengths lengths);
bool cudnn_attention_backward(const AttentionBackwardArgs& args, CudnnLengths lengths);

}  // namespace weft::cuda
