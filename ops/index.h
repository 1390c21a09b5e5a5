#pragma once

#include <weft/core/tensor.h>

#include <vector>

namespace weft {

/// The rows of `weight` [rows, width] that `ids` names: [...ids, width].
Tensor embedding(const Tensor& ids, const Tensor& weight);
/// The slices of `x` along an axis that the one-axis tensor `indices` names.
Tensor index_select(const Tensor& x, int axis, const Tensor& indices);
Tensor concat(const std::vector<Tensor>& parts, int axis);

}  // namespace weft
