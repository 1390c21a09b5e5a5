#pragma once

#include <weft/core/tensor.h>

#include <type_traits>

namespace weft {

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

/// An argument of an elementwise op: a tensor or a number. It only refers to a tensor, so it is
/// for parameters alone.
struct Operand {
  Operand(const Tensor& given) : tensor(&given) {}
  template <Arithmetic T>
  Operand(T number) : real(static_cast<double>(number)), is_integer(std::is_integral_v<T>) {
    if constexpr (std::is_integral_v<T>) integer = static_cast<int64_t>(number);
  }

  const Tensor* tensor = nullptr;
  double real = 0;
  int64_t integer = 0;
  bool is_integer = false;
};

}  // namespace weft
