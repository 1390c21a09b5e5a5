#pragma once

#include <weft/device/backend.h>

namespace weft::cuda {

/// The same tables serve every GPU. This thread's next kernels go to the one with this index.
const Backend& backend(int index);

// Each family's table, defined beside its kernels.
LayoutKernels layout_kernels();
ElementwiseKernels elementwise_kernels();
ReduceKernels reduce_kernels();
MatmulKernels matmul_kernels();
NormKernels norm_kernels();
AttentionKernels attention_kernels();
SoftmaxKernels softmax_kernels();
GoldKernels gold_kernels();
LossKernels loss_kernels();
RandomKernels random_kernels();
OptimizerKernels optimizer_kernels();

}  // namespace weft::cuda
