#pragma once

#include <weft/core/tensor.h>

#include <functional>
#include <vector>

namespace weft {

struct GradcheckOptions {
  double step = 1e-6;
  /// An error of `tolerance * (1 + |gradient|)` is allowed.
  double tolerance = 1e-6;
};

/// Compares backward with central differences, on a fixed random weighting of the function's
/// result, for each element of each input that requires a gradient. Those inputs must be f64.
/// Throws at the first disagreement, with its place and both values.
void gradcheck(const std::function<Tensor(const std::vector<Tensor>&)>& function,
               const std::vector<Tensor>& inputs, const GradcheckOptions& options = {});

}  // namespace weft
