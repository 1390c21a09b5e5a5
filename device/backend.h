#pragma once

#include <weft/core/device.h>
#include <weft/device/kernels/attention.h>
#include <weft/device/kernels/elementwise.h>
#include <weft/device/kernels/layout.h>
#include <weft/device/kernels/loss.h>
#include <weft/device/kernels/matmul.h>
#include <weft/device/kernels/norm.h>
#include <weft/device/kernels/optimizer.h>
#include <weft/device/kernels/random.h>
#include <weft/device/kernels/reduce.h>
#include <weft/device/kernels/softmax.h>

namespace weft {

/// All that a kind of device computes: one table for each family of kernels. Kernels take effect
/// in the order of their calls, and return no value to the host.
struct Backend {
  LayoutKernels layout;
  ElementwiseKernels elementwise;
  ReduceKernels reduce;
  MatmulKernels matmul;
  NormKernels norm;
  AttentionKernels attention;
  SoftmaxKernels softmax;
  GoldKernels gold;
  LossKernels loss;
  RandomKernels random;
  OptimizerKernels optimizer;
};

/// The kernels that are called through this next, on this thread, run on `device`.
const Backend& backend(Device device);

}  // namespace weft
