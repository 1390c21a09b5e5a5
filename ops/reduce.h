#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// Of all elements.
Tensor sum(const Tensor& x);
Tensor mean(const Tensor& x);

/// Along one axis, which is dropped unless `keepdim` keeps it with size 1.
Tensor sum(const Tensor& x, int axis, bool keepdim = false);
Tensor mean(const Tensor& x, int axis, bool keepdim = false);

/// The i64 place of the first maximum along an axis, which is dropped. A NaN counts as largest.
Tensor argmax(const Tensor& x, int axis);

struct TopK {
  Tensor values, indices;
};

/// The `k` largest along the last axis, largest first. Ties go to the first, and a NaN is largest.
TopK topk(const Tensor& x, int64_t k);

}  // namespace weft
