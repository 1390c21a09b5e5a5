// The same values in another shape, layout, dtype or place. Results share their input's storage
// wherever they can.
#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// One size may be -1, to be worked out. Copies only if the strides leave no other way.
Tensor reshape(const Tensor& x, Shape shape);
Tensor transpose(const Tensor& x, int axis0 = -2, int axis1 = -1);
/// Positions [begin, end) along an axis; negative ones count from its end.
Tensor slice(const Tensor& x, int axis, int64_t begin, int64_t end);
/// Broadcasts `x` to `shape`.
Tensor expand(const Tensor& x, const Shape& shape);

Tensor contiguous(const Tensor& x);
/// Always a copy.
Tensor clone(const Tensor& x);
Tensor to(const Tensor& x, DType dtype);
Tensor to(const Tensor& x, Device device);

}  // namespace weft
