// All of Weft's calls into oneDNN, so that differences between its versions stay in one file.
#pragma once

#include <weft/device/kernels/matmul.h>
#include <weft/device/kernels/softmax.h>

#include <string_view>

namespace weft::cpu {

/// c[m, n] = a[m, k] b[k, n], or c += a b, on the calling thread alone. No size may be 0.
void sgemm(int64_t m, int64_t n, int64_t k, const MatrixInput& a, const MatrixInput& b, float* c,
           int64_t c_leading, bool accumulate);

/// For f32 softmax or log-softmax of a tensor that is not empty.
void onednn_softmax(const SoftmaxArgs& args);
/// The same. Overwrites `dx`, and leaves the arguments' own output alone.
void onednn_softmax_backward(const SoftmaxBackwardArgs& args, void* dx);

/// Holds oneDNN to one of `supported_isas()`, or to the nearest that it has.
void limit_onednn_to(std::string_view isa);

}  // namespace weft::cpu
