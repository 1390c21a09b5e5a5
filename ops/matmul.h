#pragma once

#include <weft/core/tensor.h>

#include <cstdint>

namespace weft {

enum class Activation : std::uint8_t { None, Relu, Gelu, GeluTanh, Silu, Tanh };

/// [..., m, k] times [..., k, n]; the leading axes broadcast. An operand with one axis is a row on
/// the left or a column on the right, and that axis is dropped from the result.
Tensor matmul(const Tensor& a, const Tensor& b);

/// activation(x weight^T + bias) in one op, for x [..., in], weight [out, in] and bias [out].
Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              Activation activation = Activation::None);

}  // namespace weft
