// The list of elementwise ops. An entry gives the op its public function, its link and its kernels
// on every device; its formula is the struct of the same name in formulas/elementwise-inl.h.
#pragma once

// X(function, formula, what the gradient reads)
// clang-format off
#define WEFT_UNARY_OPS(X)      \
  X(neg, Neg, Nothing)         \
  X(exp, Exp, Result)          \
  X(log, Log, Self)            \
  X(sqrt, Sqrt, Result)        \
  X(tanh, Tanh, Result)        \
  X(sigmoid, Sigmoid, Result)  \
  X(relu, Relu, Result)        \
  X(gelu, Gelu, Self)

// X(function, formula, what the left gradient reads, what the right gradient reads)
#define WEFT_BINARY_OPS(X)              \
  X(add, Add, Unchanged, Unchanged)     \
  X(sub, Sub, Unchanged, Nothing)       \
  X(mul, Mul, Other, Other)             \
  X(div, Div, Other, Both)
// clang-format on
