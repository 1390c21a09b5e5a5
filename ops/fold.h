// From a tensor to the fold kernel: reductions, and the gradients of what was broadcast. Not for
// public headers.
#pragma once

#include <weft/ops/support.h>

namespace weft {

/// Folds `x` over the axes along which `shape` was broadcast to it, into its compute dtype.
void fold_to(Output to, const Shape& shape, const Tensor& x, Fold fold = Fold::Sum);

/// Gives an input that the op broadcast its share of `gradient`.
void add_reduced(BackwardStep& step, int input, Tensor gradient);

}  // namespace weft
