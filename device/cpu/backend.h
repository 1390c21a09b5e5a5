#pragma once

#include <weft/device/backend.h>

namespace weft::cpu {

const Backend& backend();

// Each family's table for the active instruction set, defined beside its kernels.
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

}  // namespace weft::cpu
