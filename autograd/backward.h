#pragma once

#include <weft/core/tensor.h>

#include <vector>

namespace weft {

/// Adds the gradient of `result` to `grad()` of every leaf behind it. `upstream` is the gradient
/// of `result` itself, and may be left out if that has one element. An f16 or bf16 leaf's is f32.
void backward(const Tensor& result, const Tensor& upstream = {});

/// The gradients of `result` by each of `inputs`, leaves or not, in their dtypes. No leaf's
/// `grad()` changes.
std::vector<Tensor> grad(const Tensor& result, const std::vector<Tensor>& inputs,
                         const Tensor& upstream = {});

}  // namespace weft
