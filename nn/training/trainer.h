#pragma once

#include <weft/nn/optim/optimizer.h>
#include <weft/nn/training/options.h>

#include <concepts>
#include <memory>

namespace weft {
namespace detail {

struct LoadedBatch {
  std::function<Tensor()> loss;
  int64_t tokens = 1;
  /// What `loss` reads of the batch.
  std::vector<Tensor*> tensors{};
};

/// The arguments of `train`, without their types.
struct Learner {
  Optimizer optimizer;
  std::function<void()> step_optimizer;
  int64_t batches;
  std::function<void(int64_t epoch)> shuffle;
  std::function<LoadedBatch(std::size_t index)> load;
};

TrainState run_training(const Learner& learner, const TrainOptions& options);

}  // namespace detail

/// Trains any model. `batches` has size() and operator[], as a std::vector does. If it has
/// shuffle(epoch), that is called, and the order must then depend on the epoch alone.
/// `loss_of(batch)` returns the mean loss of the batch's `tokens`, or of the batch if it has no
/// such member. A step whose gradient is not finite is skipped with a warning, and ten in a row,
/// or the last, throw.
template <std::derived_from<Optimizer> AnyOptimizer, class Batches, class LossFunction>
TrainState train(AnyOptimizer& optimizer, Batches& batches, const LossFunction& loss_of,
                 const TrainOptions& options = {}) {
  const auto shuffle = [&]([[maybe_unused]] int64_t epoch) {
    if constexpr (requires { batches.shuffle(epoch); }) batches.shuffle(epoch);
  };
  const auto load = [&](std::size_t index) {
    const auto batch = std::make_shared<std::remove_cvref_t<decltype(batches[0])>>(batches[index]);
    detail::LoadedBatch loaded{[batch, &loss_of] { return loss_of(*batch); }};
    if constexpr (requires { int64_t(batch->tokens); }) loaded.tokens = batch->tokens;
    if constexpr (requires { batch->tensors(); }) {
      for (Tensor* tensor : batch->tensors()) loaded.tensors.push_back(tensor);
    }
    return loaded;
  };
  return detail::run_training(
      {optimizer, [&] { optimizer.step(); }, static_cast<int64_t>(batches.size()), shuffle, load},
      options);
}

}  // namespace weft
