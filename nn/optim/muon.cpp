#include <weft/core/check.h>
#include <weft/nn/optim/adam.h>
#include <weft/nn/optim/muon.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reduce.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// Newton-Schulz iteration, with the quintic that lifts small singular values fastest: they end up
/// near 1, not at it. The products are in `dtype`.
Tensor orthogonalized(const Tensor& matrix, int steps, DType dtype) {
  const bool tall = matrix.size(0) > matrix.size(1);
  Tensor x = to((tall ? transpose(matrix) : matrix) / maximum(norm(matrix), 1e-7), dtype);
  for (int step = 0; step < steps; ++step) {
    const Tensor gram = matmul(x, transpose(x));
    x = 3.4445 * x + matmul(-4.7750 * gram + 2.0315 * matmul(gram, gram), x);
  }
  return to(tall ? transpose(x) : x, matrix.dtype());
}

void update_matrix(Update& update, const MuonOptions& options, DType dtype) {
  const auto blend = [&](const Tensor& old) {
    return options.momentum * old + (1 - options.momentum) * update.gradient;
  };
  Tensor& momentum = update.state("momentum");
  momentum = blend(momentum);
  const auto rows = static_cast<double>(update.value.size(0));
  const auto columns = static_cast<double>(update.value.size(1));
  const double scale = options.match_adamw ? 0.2 * std::sqrt(std::max(rows, columns))
                                           : std::sqrt(std::max(1.0, rows / columns));
  const Tensor direction =
      orthogonalized(options.nesterov ? blend(momentum) : momentum, options.newton_schulz_steps,
                     dtype == DType::BF16 ? dtype : momentum.dtype());
  update.value =
      update.value * (1 - update.rate * update.weight_decay) - direction * (update.rate * scale);
}

UpdateRule default_adamw() {
  const AdamWOptions options;
  return {UpdateRule::Kind::AdamW, options.beta1, options.beta2, options.epsilon};
}

}  // namespace

Muon::Muon(const Params& params, const MuonOptions& options)
    : Optimizer(
          "Muon", params, OptimizerOptions::of(options), default_adamw(),
          [=](const std::string& name, const Tensor& parameter) {
            check_each_matches("Muon", options.adamw, params.named());
            return parameter.rank() == 2 && !matches_any(options.adamw, name);
          },
          [options, dtype = params.root().options().dtype](Update& update) {
            update_matrix(update, options, dtype);
          }) {
  WEFT_CHECK(options.momentum >= 0 && options.momentum < 1 && options.newton_schulz_steps >= 0,
             "Muon: the momentum ({}) must be at least 0 and below 1, and newton_schulz_steps ({}) "
             "at least 0",
             options.momentum, options.newton_schulz_steps);
}

}  // namespace weft
