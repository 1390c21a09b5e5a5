#pragma once

#include <weft/device/kernels/args.h>
#include <weft/device/kernels/elementwise.h>

#include <optional>

namespace weft {

/// A batch of matrices whose rows are `leading` elements apart; their columns, if `transposed`.
struct MatrixInput {
  const void* data = nullptr;
  int64_t leading = 0;
  bool transposed = false;
  int64_t batch_stride = 0;
};

/// The ops that a product can apply to its result.
constexpr bool is_activation(UnaryOp op) {
  return op == UnaryOp::Relu || op == UnaryOp::Gelu || op == UnaryOp::GeluTanh ||
         op == UnaryOp::Silu || op == UnaryOp::Tanh;
}

/// c[batch, m, n] = activation(a[batch, m, k] b[batch, k, n] + bias[n]).
struct MatmulArgs {
  DType dtype;
  int64_t batch, m, n, k;
  MatrixInput a, b;
  Output c;
  bool wide_result = false;  ///< c is in the compute dtype; only with no bias or activation
  const void* bias = nullptr;
  std::optional<UnaryOp> activation{};  ///< never with a c that accumulates
  void* before_activation = nullptr;    ///< like c; may be given with an activation

  DType result_dtype() const { return wide_result ? compute_dtype(dtype) : dtype; }
};

struct MatmulKernels {
  Kernel<MatmulArgs> matmul;
};

}  // namespace weft
