#pragma once

#include <weft/core/random_position.h>
#include <weft/core/tensor.h>

namespace weft {

/// Uniform in [0, 1); rounding to f16 or bf16 may reach 1.
Tensor rand(const Shape& shape, const TensorOptions& options = {});
/// Standard normal.
Tensor randn(const Shape& shape, const TensorOptions& options = {});
/// [..., count] i64 places along the last axis, each drawn with a chance in proportion to its
/// weight. Weights must be finite and not negative, and a row must have enough that are above 0.
Tensor multinomial(const Tensor& weights, int64_t count = 1, bool replacement = false);

/// Zeroes each element with this probability and scales up the rest. Returns `x` under Inference.
Tensor dropout(const Tensor& x, double probability);
/// residual + dropout(x), for equal shapes, in one pass.
Tensor dropout_add(const Tensor& x, const Tensor& residual, double probability);

}  // namespace weft
