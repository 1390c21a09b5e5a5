#include <weft/autograd/backward.h>
#include <weft/autograd/gradcheck.h>
#include <weft/autograd/mode.h>
#include <weft/core/check.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>

namespace weft {

void gradcheck(const std::function<Tensor(const std::vector<Tensor>&)>& function,
               const std::vector<Tensor>& inputs, const GradcheckOptions& options) {
  std::vector<Tensor> variables;
  std::ranges::copy_if(inputs, std::back_inserter(variables), &Tensor::requires_grad);
  WEFT_CHECK(!variables.empty(), "gradcheck: no input requires a gradient");
  for (const Tensor& variable : variables) {
    WEFT_CHECK(variable.dtype() == DType::F64, "gradcheck: inputs must be f64, not {}",
               variable.dtype());
  }

  const Tensor result = function(inputs);
  std::vector<double> weights(result.numel());
  std::mt19937_64 random(1);
  for (double& weight : weights) weight = std::uniform_real_distribution(-1.0, 1.0)(random);
  const std::vector<Tensor> gradients =
      grad(result, variables, from_values(weights, result.shape(), result.device()));

  const NoGrad no_grad;
  const auto nudged_result = [&](const Tensor& variable, std::size_t element, double step) {
    std::vector<double> values = variable.to_vector<double>();
    values[element] += step;
    std::vector<Tensor> nudged = inputs;
    std::ranges::replace_if(
        nudged, [&](const Tensor& input) { return input.is(variable); },
        from_values(values, variable.shape(), variable.device()));
    return function(nudged).to_vector<double>();
  };

  for (std::size_t which = 0; which < variables.size(); ++which) {
    const std::vector<double> by_backward = gradients[which].to_vector<double>();
    for (std::size_t element = 0; element < by_backward.size(); ++element) {
      const std::vector<double> above = nudged_result(variables[which], element, options.step);
      const std::vector<double> below = nudged_result(variables[which], element, -options.step);
      double slope = 0;
      for (std::size_t i = 0; i < weights.size(); ++i) {
        if (above[i] != below[i]) slope += weights[i] * (above[i] - below[i]) / (2 * options.step);
      }
      WEFT_CHECK(
          std::abs(by_backward[element] - slope) <= options.tolerance * (1 + std::abs(slope)),
          "gradcheck: element {} of variable {}, of shape {}: backward gives {}, but "
          "finite differences give {}",
          element, which, variables[which].shape(), by_backward[element], slope);
    }
  }
}

}  // namespace weft
