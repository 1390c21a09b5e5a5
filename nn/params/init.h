// A parameter's first values. Any function with the signature of `zeros` will do.
#pragma once

#include <weft/ops/create.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/random.h>

#include <cmath>
#include <functional>

namespace weft {

using Init = std::function<Tensor(const Shape&, const TensorOptions&)>;

namespace init {

using weft::ones;
using weft::zeros;

inline Init normal(double deviation = 1) {
  return [=](const Shape& shape, const TensorOptions& options) {
    return randn(shape, options) * deviation;
  };
}

/// Between -bound and bound.
inline Init uniform(double bound) {
  return [=](const Shape& shape, const TensorOptions& options) {
    return rand(shape, options) * (2 * bound) - bound;
  };
}

/// 1 / sqrt(n), the scale that keeps a sum of n terms near 1.
inline double fan_scale(int64_t n) { return 1 / std::sqrt(static_cast<double>(n)); }

}  // namespace init
}  // namespace weft
