// The shared formulas on plain float and double, for CUDA kernels and for host code.
#pragma once

#include <weft/device/formulas/prelude.h>

#undef WEFT_FORMULA
#ifdef __CUDACC__
#define WEFT_FORMULA __device__ __forceinline__
#else
#define WEFT_FORMULA inline
#endif

namespace weft::scalar {

using std::erfc, std::exp, std::fma, std::log, std::sqrt, std::tanh;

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
