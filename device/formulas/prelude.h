// The headers and constants that the formulas rely on, since they can include nothing themselves.
#pragma once

#include <Random123/threefry.h>
#include <weft/device/kernels/matmul.h>
#include <weft/device/kernels/optimizer.h>
#include <weft/device/kernels/order.h>
#include <weft/device/kernels/recurrent.h>
#include <weft/device/kernels/reduce.h>
#include <weft/device/loss_rules.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace weft {

/// The type in which kernels compute on what S stores.
template <class S>
using Compute = std::conditional_t<sizeof(S) == 8, S, float>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Integers wrap round, as in vectors.
template <class T>
constexpr T wrapping_add(T a, T b) {
  using Bits = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  return static_cast<T>(static_cast<Bits>(a) + static_cast<Bits>(b));
}

/// What a running sum of T is kept in.
template <class T>
using RunningSum = std::conditional_t<std::is_integral_v<T>, T, double>;

// Integer division that never traps: by 0 both give 0, as in NumPy.
constexpr int64_t safe_remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }
constexpr int64_t safe_quotient(int64_t a, int64_t b) {
  return b == 0 ? 0 : b == -1 ? static_cast<int64_t>(0 - static_cast<std::uint64_t>(a)) : a / b;
}

/// Wraps round on overflow. A negative exponent gives the whole part of the power, and 0 of 0.
constexpr std::int64_t whole_power(std::int64_t base, std::int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  std::uint64_t power = 1;
  auto square = static_cast<std::uint64_t>(base);
  for (auto bits = static_cast<std::uint64_t>(exponent); bits != 0; bits /= 2, square *= square)
    power *= bits % 2 == 1 ? square : 1;
  return static_cast<std::int64_t>(power);
}

}  // namespace weft
