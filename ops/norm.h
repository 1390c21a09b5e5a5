#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// Brings the last axis to mean 0 and variance 1, then multiplies by `weight` and adds `bias`.
Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                  double epsilon = 1e-5);

}  // namespace weft
