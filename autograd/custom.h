#pragma once

#include <weft/core/tensor.h>

#include <functional>
#include <string>

namespace weft {

/// Makes the result, and puts what backward will need in `saved`. The inputs come detached.
using CustomForward = std::function<Tensor(const Tensors& inputs, Tensors& saved)>;
/// A gradient for each input, from the result's. One that is left undefined counts as none.
using CustomBackward = std::function<Tensors(const Tensor& upstream, const Tensors& saved)>;

/// An op with a gradient of one's own. Every tensor that needs a gradient must be among `inputs`.
/// Neither function may change its arguments in place.
Tensor custom_op(const std::string& name, const Tensors& inputs, const CustomForward& forward,
                 CustomBackward backward);

}  // namespace weft
