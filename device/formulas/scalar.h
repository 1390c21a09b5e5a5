// The shared formulas on plain numbers, for CUDA kernels and for host code.
#pragma once

#include <weft/device/formulas/prelude.h>

#undef WEFT_FORMULA
#ifdef __CUDACC__
#define WEFT_FORMULA __device__ __forceinline__
#else
#define WEFT_FORMULA inline
#endif

namespace weft::scalar {

using std::abs, std::ceil, std::cos, std::erf, std::erfc, std::exp, std::floor, std::fma, std::fmod,
    std::log, std::log1p, std::pow, std::rint, std::sin, std::sqrt, std::tan, std::tanh;

WEFT_FORMULA int64_t fmod(int64_t a, int64_t b) { return safe_remainder(a, b); }
WEFT_FORMULA int64_t pow(int64_t a, int64_t b) { return whole_power(a, b); }
WEFT_FORMULA int64_t floor(int64_t x) { return x; }
WEFT_FORMULA int64_t ceil(int64_t x) { return x; }
WEFT_FORMULA int64_t rint(int64_t x) { return x; }

/// a / b, for an `a` that is a multiple of `b`.
template <class T>
WEFT_FORMULA T exact_quotient(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return safe_quotient(a, b);
  } else {
    return rint(a / b);
  }
}

template <class T>
WEFT_FORMULA T larger(T a, T b) {
  return a > b ? a : b;
}

template <class T>
WEFT_FORMULA T smaller(T a, T b) {
  return a < b ? a : b;
}

template <class T>
WEFT_FORMULA bool is_nan(T x) {
  if constexpr (std::is_integral_v<T>) {
    return false;
  } else {
    return std::isnan(x);
  }
}

template <class T>
WEFT_FORMULA T select(bool condition, T a, T b) {
  return condition ? a : b;
}

template <class T>
WEFT_FORMULA T exp_nonpositive(T x) {
#ifdef __CUDA_ARCH__
  // Two instructions. Its error grows with -x, but only as the result ceases to matter beside 1.
  if constexpr (std::is_same_v<T, float>) return __expf(x);
#endif
  return exp(x);
}

#include <weft/device/formulas/all-inl.h>

}  // namespace weft::scalar
