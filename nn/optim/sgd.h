#pragma once

#include <weft/nn/optim/optimizer.h>

namespace weft {

/// OptimizerOptions explains the members that it shares.
struct SGDOptions {
  Schedule lr = 1e-3;
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
  double clip = 0;
  NamePatterns no_decay{};
  std::vector<ParamGroup> groups{};
};

struct SGD : Optimizer {
  explicit SGD(Params params, const SGDOptions& options = {})
      : Optimizer("SGD", std::move(params), OptimizerOptions::of(options),
                  {options.nesterov ? UpdateRule::Kind::Nesterov : UpdateRule::Kind::Sgd,
                   options.momentum}) {}
};

}  // namespace weft
