// Reductions over any axes, which are dropped unless `keepdim` keeps them with size 1.
#pragma once

#include <weft/core/tensor.h>
#include <weft/ops/axis.h>

namespace weft {

/// Of integers or bools, the sum is i64 and the mean is f32.
Tensor sum(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
Tensor mean(const Tensor& x, const Axes& axes = {}, bool keepdim = false);

/// The values alone; `argmax` gives places. A NaN wins, and equal values share the gradient.
Tensor max(const Tensor& x, const Axes& axes = {}, bool keepdim = false);
Tensor min(const Tensor& x, const Axes& axes = {}, bool keepdim = false);

struct VarianceOptions {
  /// Taken from the count that divides the sum of squares.
  double correction = 1;
  bool keepdim = false;
};

Tensor variance(const Tensor& x, const Axes& axes = {}, const VarianceOptions& options = {});

struct NormOptions {
  /// Above 0, and may be infinite.
  double p = 2;
  Axes axes{};
  bool keepdim = false;
};

/// sum(|x|^p)^(1/p). Where that is 0, so is its gradient.
Tensor norm(const Tensor& x, const NormOptions& options = {});

/// Running sums along an axis, added up in f64; of integers or bools, exactly, as i64.
Tensor cumsum(const Tensor& x, int axis);

}  // namespace weft
