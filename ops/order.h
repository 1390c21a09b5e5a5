// Ops that put elements in order. Equal ones keep theirs, and places are i64.
#pragma once

#include <weft/core/tensor.h>
#include <weft/ops/axis.h>

namespace weft {

/// The place of the first maximum or minimum, or of the first NaN. Over several axes, it counts
/// through them in row-major order.
Tensor argmax(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
Tensor argmin(const Tensor& x, const Axes& axes = {}, bool keepdim = false);

struct Ranked {
  Tensor values, indices;
};

/// The `k` largest along an axis, largest first; or the smallest, smallest first. NaN is largest.
Ranked topk(const Tensor& x, int64_t k, int axis = -1, bool largest = true);
Ranked sort(const Tensor& x, int axis = -1, bool descending = false);

/// `topk(log_softmax(x), k)` along the last axis in one kernel, as a search needs it: in the
/// compute dtype, and with no gradient.
Ranked top_log_softmax(const Tensor& x, int64_t k);

}  // namespace weft
