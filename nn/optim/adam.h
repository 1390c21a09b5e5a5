// Adam (Kingma and Ba, 2015) and AdamW. OptimizerOptions explains the members that they share.
#pragma once

#include <weft/nn/optim/optimizer.h>

namespace weft {

template <bool Decoupled>
struct BasicAdamOptions {
  Schedule lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = Decoupled ? 0.01 : 0;
  double clip = 0;
  NamePatterns no_decay{};
  std::vector<ParamGroup> groups{};
};

using AdamOptions = BasicAdamOptions<false>;
using AdamWOptions = BasicAdamOptions<true>;

/// Weight decay is added to the gradient.
struct Adam : Optimizer {
  explicit Adam(Params params, const AdamOptions& options = {})
      : Optimizer("Adam", std::move(params), OptimizerOptions::of(options),
                  {UpdateRule::Kind::Adam, options.beta1, options.beta2, options.epsilon}) {}
};

/// Weight decay shrinks the parameters directly.
struct AdamW : Optimizer {
  explicit AdamW(Params params, const AdamWOptions& options = {})
      : Optimizer("AdamW", std::move(params), OptimizerOptions::of(options),
                  {UpdateRule::Kind::AdamW, options.beta1, options.beta2, options.epsilon}) {}
};

}  // namespace weft
