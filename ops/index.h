// Ops that follow indices, which are i32 or i64 and never negative.
#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// The rows of `weight` [rows, width] that `ids` names: [...ids, width].
Tensor embedding(const Tensor& ids, const Tensor& weight);
/// The slices of `x` along an axis that the one-axis tensor `indices` names.
Tensor index_select(const Tensor& x, int axis, const Tensor& indices);
/// `x` with an axis back to front.
Tensor flip(const Tensor& x, int axis);

/// y[i, j] = x[i, indices[i, j]], for axis 1. `indices` has x's shape except along the axis.
Tensor gather(const Tensor& x, int axis, const Tensor& indices);
/// A copy of `x` with each values[i, j] added at [i, indices[i, j]], for axis 1, in a fixed order.
/// `values` broadcasts to the shape of `indices`, which is as for `gather`.
Tensor scatter_add(const Tensor& x, int axis, const Tensor& indices, const Tensor& values);
/// [...ids, classes]: 1 at each id, and 0 elsewhere.
Tensor one_hot(const Tensor& ids, int64_t classes, DType dtype = DType::I64);

}  // namespace weft
