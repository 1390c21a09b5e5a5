// A row of nothing but -inf is masked: softmax 0, log-softmax -inf, gradient 0. A NaN or +inf makes
// its row NaN. f16 and bf16 are computed in f32.
#pragma once

#include <weft/core/tensor.h>
#include <weft/ops/axis.h>

namespace weft {

Tensor softmax(const Tensor& x, Axis axis = -1);
Tensor log_softmax(const Tensor& x, Axis axis = -1);
/// 1 at each row's first maximum and 0 elsewhere. It has no gradient.
Tensor hardmax(const Tensor& x, Axis axis = -1);
/// log(sum(exp(x))). The axis is dropped, unless `keepdim` keeps it with size 1.
Tensor logsumexp(const Tensor& x, Axis axis = -1, bool keepdim = false);

// These write into `result`, which is linked as usual. If it is undefined or has another shape, it
// gets memory of its own first. Passing `x` itself works in place.
void softmax_into(Tensor& result, const Tensor& x, Axis axis = -1);
void log_softmax_into(Tensor& result, const Tensor& x, Axis axis = -1);
void hardmax_into(Tensor& result, const Tensor& x, Axis axis = -1);
void logsumexp_into(Tensor& result, const Tensor& x, Axis axis = -1, bool keepdim = false);

/// The gradient of the logits, from softmax's result and that result's gradient.
Tensor softmax_backward(const Tensor& y, const Tensor& dy, Axis axis = -1);
Tensor log_softmax_backward(const Tensor& y, const Tensor& dy, Axis axis = -1);

}  // namespace weft
