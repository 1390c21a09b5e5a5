#pragma once

#include <weft/core/memory_pool.h>
#include <weft/nn/optim/schedule.h>
#include <weft/nn/params/params.h>

#include <string>
#include <vector>

namespace weft {

struct AdamWOptions {
  Schedule lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
  /// Gradients are scaled down so that their joint norm is at most this; 0 for no limit.
  double clip = 0;
  /// Shell patterns for the names of parameters that do not decay, such as "*.bias".
  std::vector<std::string> no_decay{};
};

class AdamW {
 public:
  /// Its state goes in the pool that is current now, not in one that a step may run under.
  explicit AdamW(Params params, AdamWOptions options = {});

  /// Updates each parameter that has a gradient, and consumes the gradients. If they hold a NaN or
  /// an infinity, the parameters stay as they are.
  void step();

  int64_t steps() const { return steps_; }
  /// The gradients' norm at the last step, before clipping: one f64 on the parameters' device.
  Tensor gradient_norm() const;

 private:
  struct Moments {
    Tensor mean, variance, updates;
    double weight_decay;
  };

  const Moments& moments_of(const std::string& name, const Tensor& parameter);

  Params params_;
  AdamWOptions options_;
  MemoryPool pool_;
  std::map<std::string, Moments> moments_;
  Tensor norm_;
  int64_t steps_ = 0;
};

}  // namespace weft
