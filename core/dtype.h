#pragma once

#include <weft/core/half.h>

#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>

namespace weft {

using std::int64_t;

enum class DType : std::uint8_t { F32, F64, F16, BF16, I32, I64, Bool };

/// Calls `function(T{})` with the C++ type of `dtype`'s elements.
template <class Function>
constexpr decltype(auto) visit_dtype(DType dtype, const Function& function) {
  if (dtype == DType::F32) return function(float{});
  if (dtype == DType::F64) return function(double{});
  if (dtype == DType::F16) return function(Half{});
  if (dtype == DType::BF16) return function(BFloat16{});
  if (dtype == DType::I32) return function(std::int32_t{});
  if (dtype == DType::I64) return function(int64_t{});
  return function(bool{});
}

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, float>) {
    return DType::F32;
  } else if constexpr (std::is_same_v<T, double>) {
    return DType::F64;
  } else if constexpr (std::is_same_v<T, Half>) {
    return DType::F16;
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return DType::BF16;
  } else if constexpr (std::is_same_v<T, std::int32_t>) {
    return DType::I32;
  } else if constexpr (std::is_same_v<T, bool>) {
    return DType::Bool;
  } else {
    static_assert(std::is_same_v<T, int64_t>, "no dtype holds this type");
    return DType::I64;
  }
}

/// A cast that is defined for every value: into an integer type NaN is 0, and what does not fit
/// becomes the nearest value that does.
template <class To, class From>
constexpr To converted(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (std::is_class_v<From>) {
    return converted<To>(static_cast<float>(value));
  } else if constexpr (std::is_class_v<To>) {
    return To(static_cast<double>(value));
  } else if constexpr (std::is_same_v<To, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<To> &&
                       (std::is_floating_point_v<From> || sizeof(From) > sizeof(To))) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value > static_cast<From>(Limits::min())) return static_cast<To>(value);
    return value < 0 ? Limits::min() : 0;
  } else {
    return static_cast<To>(value);
  }
}

constexpr int64_t size_of(DType dtype) {
  return visit_dtype(dtype, [](auto element) { return int64_t{sizeof element}; });
}

constexpr bool is_floating(DType dtype) { return dtype < DType::I32; }
constexpr bool is_integer(DType dtype) { return dtype == DType::I32 || dtype == DType::I64; }

/// The dtype in which arithmetic on `dtype` is done.
constexpr DType compute_dtype(DType dtype) {
  return dtype == DType::F16 || dtype == DType::BF16 ? DType::F32 : dtype;
}

constexpr bool is_narrow(DType dtype) { return dtype != compute_dtype(dtype); }

constexpr std::string_view to_string(DType dtype) {
  constexpr std::string_view names[] = {"f32", "f64", "f16", "bf16", "i32", "i64", "bool"};
  return names[static_cast<int>(dtype)];
}

}  // namespace weft
