// Elementwise ops that choose between values. Masks are bool, and everything broadcasts.
#pragma once

#include <weft/core/tensor.h>
#include <weft/ops/operand.h>

namespace weft {

/// `a` where the mask is true, and `b` elsewhere.
Tensor where(const Tensor& mask, Operand a, Operand b);
/// `value` where the mask is true, and `x` elsewhere. The result has x's shape and dtype.
Tensor masked_fill(const Tensor& x, const Tensor& mask, Operand value);

/// The nearest value from `low` to `high`, which get no gradient. For one bound, or for gradients,
/// there are `maximum` and `minimum`.
Tensor clamp(const Tensor& x, Operand low, Operand high);
inline Tensor hardtanh(const Tensor& x, double low = -1, double high = 1) {
  return clamp(x, low, high);
}

/// Zeroes the last two axes above, or below, a diagonal; 0 is the main one, and 1 the one above it.
Tensor tril(const Tensor& x, int64_t diagonal = 0);
Tensor triu(const Tensor& x, int64_t diagonal = 0);

}  // namespace weft
