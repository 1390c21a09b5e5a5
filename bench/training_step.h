#pragma once

#include <weft/weft.h>

#include <memory>

#include "workloads.h"

namespace weft::bench {

/// A step as `train` runs it. `products` counts the multiply-adds of the forward pass, and backward
/// has twice as many.
template <class Batch, class LossFunction>
Workload training_step(const Params& params, const AdamWOptions& options, const Batch& batch,
                       const LossFunction& loss, int64_t products) {
  const auto optimizer = std::make_shared<AdamW>(params, options);
  const Captured step([=](const Tensors&) {
    backward(loss(batch));
    optimizer->step();
    return Tensors{};
  });
  Batch given = batch;
  Tensors inputs;  // a replay copies them in, as it would a new batch
  for (const Tensor* tensor : given.tensors()) inputs.push_back(*tensor);
  return {[=] { step(inputs); }, 6.0 * static_cast<double>(products),
          32.0 * static_cast<double>(params.numel())};
}

}  // namespace weft::bench
