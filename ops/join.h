// Ops that build a larger tensor from smaller ones.
#pragma once

#include <weft/core/tensor.h>

namespace weft {

Tensor concat(const Tensors& parts, int axis = 0);
/// Joins tensors of one shape along a new axis.
Tensor stack(const Tensors& parts, int axis = 0);
/// `amounts` are pairs, as in PyTorch: before and after the last axis, then the one before it, and
/// so on.
Tensor pad(const Tensor& x, const std::vector<int64_t>& amounts, double value = 0);

}  // namespace weft
