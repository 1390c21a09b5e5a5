// The same values in another shape, layout, dtype or place. Results share their input's storage
// wherever they can.
#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// One size may be -1, to be worked out. Copies only if the strides leave no other way.
Tensor reshape(const Tensor& x, Shape shape);
/// Makes one axis of those from `first` to `last`.
Tensor flatten(const Tensor& x, int first = 0, int last = -1);
/// Drops an axis, which must have size 1.
Tensor squeeze(const Tensor& x, int axis);
/// Adds an axis of size 1, at this place in the result.
Tensor unsqueeze(const Tensor& x, int axis);

Tensor transpose(const Tensor& x, int axis0 = -2, int axis1 = -1);
/// Axis i of the result is axis `order[i]` of `x`.
Tensor permute(const Tensor& x, const std::vector<int>& order);

/// Positions [begin, end) along an axis; negative ones count from its end.
Tensor slice(const Tensor& x, int axis, int64_t begin, int64_t end);
/// One position along an axis, which is dropped.
Tensor select(const Tensor& x, int axis, int64_t position);
/// Slices of `size` positions, of which the last may be shorter; or of these sizes.
Tensors split(const Tensor& x, int64_t size, int axis = 0);
Tensors split(const Tensor& x, const std::vector<int64_t>& sizes, int axis = 0);
inline Tensors split(const Tensor& x, std::initializer_list<int64_t> sizes, int axis = 0) {
  return split(x, std::vector(sizes), axis);
}
/// Windows of `size` positions, `dilation` apart, that start every `step` along an axis. The axis
/// counts the windows, and a new last one runs through each.
Tensor unfold(const Tensor& x, int axis, int64_t size, int64_t step = 1, int64_t dilation = 1);
/// Broadcasts `x` to `shape`, in which -1 keeps a size.
Tensor expand(const Tensor& x, Shape shape);

Tensor contiguous(const Tensor& x);
/// Always a copy, and contiguous.
Tensor clone(const Tensor& x);
Tensor to(const Tensor& x, DType dtype);
Tensor to(const Tensor& x, Device device);

}  // namespace weft
