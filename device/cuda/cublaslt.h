#pragma once

#include <weft/device/kernels/matmul.h>

namespace weft::cuda {

/// Queues the product, with its bias and its activation, which may only be ReLU. Returns false,
/// with nothing queued, if cuBLASLt has no kernel for that. No size may be 0.
bool cublaslt_matmul(const MatmulArgs& args);

}  // namespace weft::cuda
