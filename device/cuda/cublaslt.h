#pragma once

#include <weft/device/kernels/matmul.h>

namespace weft::cuda {

/// Queues the product, with its bias and its activation, which may only be ReLU. Returns false,
/// with nothing queued, if cuBLASLt has no kernel for that. No size may be 0. The result's rows are
/// `c_leading` apart.
bool cublaslt_matmul(const MatmulArgs& args, int64_t c_leading);

}  // namespace weft::cuda
