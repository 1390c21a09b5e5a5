// Elementwise ops on floating tensors, with NumPy's broadcasting. device/elementwise_ops.h lists
// them.
#pragma once

#include <weft/core/tensor.h>
#include <weft/device/elementwise_ops.h>

namespace weft {

#define WEFT_DECLARE_UNARY(function, ...) Tensor function(const Tensor& x);
#define WEFT_DECLARE_BINARY(function, ...)           \
  Tensor function(const Tensor& a, const Tensor& b); \
  Tensor function(const Tensor& a, double b);        \
  Tensor function(double a, const Tensor& b);
WEFT_UNARY_OPS(WEFT_DECLARE_UNARY)
WEFT_BINARY_OPS(WEFT_DECLARE_BINARY)
#undef WEFT_DECLARE_UNARY
#undef WEFT_DECLARE_BINARY

inline Tensor operator-(const Tensor& x) { return neg(x); }

#define WEFT_DEFINE_OPERATOR(symbol, function)                                               \
  inline Tensor operator symbol(const Tensor& a, const Tensor& b) { return function(a, b); } \
  inline Tensor operator symbol(const Tensor& a, double b) { return function(a, b); }        \
  inline Tensor operator symbol(double a, const Tensor& b) { return function(a, b); }
WEFT_DEFINE_OPERATOR(+, add)
WEFT_DEFINE_OPERATOR(-, sub)
WEFT_DEFINE_OPERATOR(*, mul)
WEFT_DEFINE_OPERATOR(/, div)
#undef WEFT_DEFINE_OPERATOR

}  // namespace weft
