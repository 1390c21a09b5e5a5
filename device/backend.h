#pragma once

#include <weft/core/device.h>
#include <weft/device/kernels/attention.h>
#include <weft/device/kernels/elementwise.h>
#include <weft/device/kernels/index.h>
#include <weft/device/kernels/laid_out.h>
#include <weft/device/kernels/layout.h>
#include <weft/device/kernels/loss.h>
#include <weft/device/kernels/matmul.h>
#include <weft/device/kernels/norm.h>
#include <weft/device/kernels/optimizer.h>
#include <weft/device/kernels/order.h>
#include <weft/device/kernels/random.h>
#include <weft/device/kernels/recurrent.h>
#include <weft/device/kernels/reduce.h>
#include <weft/device/kernels/rotary.h>
#include <weft/device/kernels/slots.h>
#include <weft/device/kernels/softmax.h>

// X(family, its table). Each device defines FAMILY_kernels() in the file of that name.
// clang-format off
#define WEFT_KERNEL_FAMILIES(X)        \
  X(layout, LayoutKernels)             \
  X(index, IndexKernels)               \
  X(elementwise, ElementwiseKernels)   \
  X(reduce, ReduceKernels)             \
  X(order, OrderKernels)               \
  X(matmul, MatmulKernels)             \
  X(laid_out, LaidOutKernels)          \
  X(norm, NormKernels)                 \
  X(attention, AttentionKernels)       \
  X(slots, SlotKernels)                \
  X(rotary, RotaryKernels)             \
  X(recurrent, RecurrentKernels)       \
  X(softmax, SoftmaxKernels)           \
  X(gold, GoldKernels)                 \
  X(loss, LossKernels)                 \
  X(random, RandomKernels)             \
  X(optimizer, OptimizerKernels)
// clang-format on
#define WEFT_DECLARE_FAMILY(family, Table) Table family##_kernels();
#define WEFT_FETCH_FAMILY(family, Table) family##_kernels(),

namespace weft {

/// All that a kind of device computes: one table for each family of kernels. Kernels take effect
/// in the order of their calls, and return no value to the host.
struct Backend {
#define WEFT_MEMBER(family, Table) Table family;
  WEFT_KERNEL_FAMILIES(WEFT_MEMBER)
#undef WEFT_MEMBER
};

/// The kernels that are called through this next, on this thread, run on `device`.
const Backend& backend(Device device);

}  // namespace weft
