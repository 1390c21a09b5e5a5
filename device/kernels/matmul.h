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

/// c[batch, m, n] = activation(a[batch, m, k] b[batch, k, n] + bias[n]).
struct MatmulArgs {
  DType dtype;
  int64_t batch, m, n, k;
  MatrixInput a, b;
  Output c;
  const void* bias = nullptr;
  std::optional<UnaryOp> activation{};
  void* before_activation = nullptr;  ///< like c; filled if given
};

struct MatmulKernels {
  Kernel<MatmulArgs> matmul;
};

}  // namespace weft
