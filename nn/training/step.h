// One step of training: the batches' gradients, summed over the ranks, and an update.
#pragma once

#include <weft/nn/distributed/gradient_exchange.h>
#include <weft/nn/training/position.h>
#include <weft/nn/training/trainer.h>
#include <weft/ops/captured.h>

namespace weft {

class Stepper {
 public:
  /// What a step found, over all ranks.
  struct Outcome {
    int64_t step;
    MeanLoss loss;
    double gradient_norm;
  };

  Stepper(const detail::Learner& learner, const TrainOptions& options, int64_t accumulate);
  Stepper(const Stepper&) = delete;
  Stepper& operator=(const Stepper&) = delete;

  /// Takes the step that the position is at. A GPU may still be at work on it afterwards.
  void take(const RunPosition& at);
  /// Of the steps since the last call. It waits for the device, and for the other ranks.
  std::vector<Outcome> outcomes();

 private:
  struct Pending {
    int64_t step;
    double tokens;
  };

  /// Both return this rank's share of the mean loss.
  Tensor learn(const std::vector<detail::LoadedBatch>& batches, double all_tokens, int64_t step);
  Tensor replay(const Captured& captured, const detail::LoadedBatch& batch, int64_t step);
  void update();

  const detail::Learner& learner_;
  Ranks ranks_;
  std::uint64_t seed_;
  std::optional<WeightAverage> average_;
  Device device_;
  GradientExchange exchange_;
  std::optional<Captured> captured_;
  const detail::LoadedBatch* replayed_ = nullptr;
  std::vector<Pending> pending_;
  Tensors pending_numbers_;  // each step's loss and gradient norm
};

}  // namespace weft
