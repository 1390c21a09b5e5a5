// The list of elementwise ops. An entry gives the op its public function, its link and its kernels
// on every device; its formula is the struct of the same name in formulas/.
//
// An op on Any numbers keeps integers exact. One on Real numbers makes f32 of them.
#pragma once

// X(function, formula, numbers, what the gradient reads)
// clang-format off
#define WEFT_UNARY_OPS(X)                \
  X(neg, Neg, Any, Nothing)              \
  X(abs, Abs, Any, Self)                 \
  X(sign, Sign, Any, Nothing)            \
  X(floor, Floor, Any, Nothing)          \
  X(ceil, Ceil, Any, Nothing)            \
  X(round, Round, Any, Nothing)          \
  X(exp, Exp, Real, Result)              \
  X(log, Log, Real, Self)                \
  X(log1p, Log1p, Real, Self)            \
  X(square, Square, Any, Self)           \
  X(sqrt, Sqrt, Real, Result)            \
  X(rsqrt, Rsqrt, Real, Result)          \
  X(sin, Sin, Real, Self)                \
  X(cos, Cos, Real, Self)                \
  X(tan, Tan, Real, Result)              \
  X(erf, Erf, Real, Self)                \
  X(tanh, Tanh, Real, Result)            \
  X(sigmoid, Sigmoid, Real, Result)      \
  X(relu, Relu, Any, Result)             \
  X(gelu, Gelu, Real, Self)              \
  X(gelu_tanh, GeluTanh, Real, Self)     \
  X(silu, Silu, Real, Self)              \
  X(softplus, Softplus, Real, Self)

// X(function, formula, numbers, what the left gradient reads, what the right gradient reads)
#define WEFT_BINARY_OPS(X)                              \
  X(add, Add, Any, Unchanged, Unchanged)                \
  X(sub, Sub, Any, Unchanged, Nothing)                  \
  X(mul, Mul, Any, Other, Other)                        \
  X(div, Div, Real, Other, Both)                        \
  X(floor_divide, FloorDivide, Any, Nothing, Nothing)   \
  X(mod, Mod, Any, Unchanged, Both)                     \
  X(pow, Pow, Any, Both, Both)                          \
  X(minimum, Minimum, Any, Both, Both)                  \
  X(maximum, Maximum, Any, Both, Both)                  \
  X(prelu, Prelu, Real, Both, Other)

// X(function, formula, numbers): the result is bool
#define WEFT_COMPARISONS(X)          \
  X(eq, Eq, Any)                     \
  X(ne, Ne, Any)                     \
  X(lt, Lt, Any)                     \
  X(le, Le, Any)                     \
  X(gt, Gt, Any)                     \
  X(ge, Ge, Any)                     \
  X(logical_and, LogicalAnd, Any)    \
  X(logical_or, LogicalOr, Any)

// These have kernels alone. Their functions and gradients are in ops/choice.cpp.
#define WEFT_TERNARY_OPS(X)         \
  X(where, Where, Any)              \
  X(where_equal, WhereEqual, Real)  \
  X(clamp, Clamp, Any)
// clang-format on
