#pragma once

#include <weft/core/tensor.h>

namespace weft {

struct BackwardOptions {
  /// The gradient of the result itself. It may be left out if that has one element.
  Tensor upstream{};
  /// Keeps what the ops saved, for another pass through them.
  bool retain_graph = false;
};

/// Adds the gradient of `result` to `grad()` of every leaf behind it. An f16 or bf16 leaf's is f32.
void backward(const Tensor& result, const BackwardOptions& options = {});
inline void backward(const Tensor& result, const Tensor& upstream) {
  backward(result, BackwardOptions{upstream});
}

/// The gradients of `result` by each of `inputs`, leaves or not, in their dtypes. No leaf's
/// `grad()` changes. Like any op's results, they may be views of each other or of the upstream
/// gradient. There are no second derivatives: backward through one of these is an error, so detach
/// it to use it as a constant.
Tensors grad(const Tensor& result, const Tensors& inputs, const BackwardOptions& options = {});
inline Tensors grad(const Tensor& result, const Tensors& inputs, const Tensor& upstream) {
  return grad(result, inputs, BackwardOptions{upstream});
}

}  // namespace weft
