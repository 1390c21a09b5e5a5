// A row of nothing but -inf is masked: softmax 0, log-softmax -inf, gradient 0. A NaN or +inf makes
// its row NaN.
#pragma once

#include <weft/core/tensor.h>

namespace weft {

Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);

}  // namespace weft
