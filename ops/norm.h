#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// Brings the last axis to mean 0 and variance 1, then multiplies by `weight` and adds `bias`.
Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                  double epsilon = 1e-5);
/// Divides the last axis by its root mean square, then multiplies by `weight`.
Tensor rms_norm(const Tensor& x, const Tensor& weight, double epsilon = 1e-6);

}  // namespace weft
