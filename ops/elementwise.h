// Elementwise ops, with NumPy's broadcasting. device/elementwise_ops.h lists them.
#pragma once

#include <weft/core/tensor.h>
#include <weft/device/elementwise_ops.h>
#include <weft/ops/operand.h>

namespace weft {

#define WEFT_DECLARE_UNARY(function, ...) Tensor function(const Tensor& x);
#define WEFT_DECLARE_BINARY(function, ...) Tensor function(const Operand& a, const Operand& b);
WEFT_UNARY_OPS(WEFT_DECLARE_UNARY)
WEFT_BINARY_OPS(WEFT_DECLARE_BINARY)
WEFT_COMPARISONS(WEFT_DECLARE_BINARY)
#undef WEFT_DECLARE_UNARY
#undef WEFT_DECLARE_BINARY

inline Tensor leaky_relu(const Tensor& x, double slope = 0.01) { return prelu(x, slope); }
inline Tensor logical_not(const Tensor& x) { return eq(x, 0); }
inline Tensor isnan(const Tensor& x) { return ne(x, x); }

inline Tensor operator-(const Tensor& x) { return neg(x); }
inline Tensor operator!(const Tensor& x) { return logical_not(x); }

#define WEFT_DEFINE_OPERATOR(symbol, function)                                               \
  inline Tensor operator symbol(const Tensor& a, const Tensor& b) { return function(a, b); } \
  Tensor operator symbol(const Tensor& a, Arithmetic auto b) { return function(a, b); }      \
  Tensor operator symbol(Arithmetic auto a, const Tensor& b) { return function(a, b); }
WEFT_DEFINE_OPERATOR(+, add)
WEFT_DEFINE_OPERATOR(-, sub)
WEFT_DEFINE_OPERATOR(*, mul)
WEFT_DEFINE_OPERATOR(/, div)
WEFT_DEFINE_OPERATOR(%, mod)
WEFT_DEFINE_OPERATOR(==, eq)
WEFT_DEFINE_OPERATOR(!=, ne)
WEFT_DEFINE_OPERATOR(<, lt)
WEFT_DEFINE_OPERATOR(<=, le)
WEFT_DEFINE_OPERATOR(>, gt)
WEFT_DEFINE_OPERATOR(>=, ge)
WEFT_DEFINE_OPERATOR(&&, logical_and)
WEFT_DEFINE_OPERATOR(||, logical_or)
#undef WEFT_DEFINE_OPERATOR

// These give the handle a new tensor. Other handles and views keep the old elements.
inline Tensor& operator+=(Tensor& a, Operand b) { return a = add(a, b); }
inline Tensor& operator-=(Tensor& a, Operand b) { return a = sub(a, b); }
inline Tensor& operator*=(Tensor& a, Operand b) { return a = mul(a, b); }
inline Tensor& operator/=(Tensor& a, Operand b) { return a = div(a, b); }

}  // namespace weft
