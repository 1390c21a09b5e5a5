#pragma once

#include <weft/autograd/backward.h>
#include <weft/core/error.h>
#include <weft/core/tensor.h>
#include <weft/ops/captured.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace weft {

struct TrainState {
  int64_t epoch = 0;  ///< counted from 1
  int64_t step = 0;   ///< over all epochs
  /// Means over this epoch so far. Time spent in hooks is left out.
  double loss = 0, tokens_per_second = 0;
};

/// Runs after each epoch, after the last step, and every `every` steps if that is above 0.
struct TrainHook {
  std::function<void(const TrainState&)> run{};
  int64_t every = 0;
};

/// Training stops at whichever limit comes first; 0 is no limit.
struct TrainOptions {
  int64_t epochs = 1;
  int64_t steps = 0;
  /// With the step number, this decides dropout's masks.
  std::uint64_t seed = 0;
  bool progress = true;
  /// On a GPU, replays each shape's step as a CUDA graph; see Captured for what the step may do.
  /// The batch needs a `tensors()` that points to all that the loss reads of it.
  bool capture = false;
  std::vector<TrainHook> hooks{};
};

namespace detail {

struct StepResult {
  Tensor loss;
  int64_t tokens;
  Tensor gradient_norm{};
};

/// How many steps a run takes, with this many batches in an epoch.
int64_t count_steps(int64_t batches, const TrainOptions& options);

TrainState run_training(int64_t batches, const std::function<void(int64_t epoch)>& start_epoch,
                        const std::function<StepResult(std::size_t batch)>& step,
                        const TrainOptions& options);

/// `learn`, with the batch's tensors as the inputs of a Captured.
template <class Batch, class Learn>
std::function<Tensors(const Batch&)> captured(const Learn& learn) {
  if constexpr (requires(Batch batch) { batch.tensors(); }) {
    const auto current = std::make_shared<std::optional<Batch>>();
    const Captured step([=](const Tensors& inputs) {
      Batch batch = current->value();
      auto input = inputs.begin();
      for (Tensor* tensor : batch.tensors()) *tensor = *input++;
      return learn(batch);
    });
    return [=](const Batch& batch) {
      Tensors inputs;
      for (const Tensor* tensor : current->emplace(batch).tensors()) inputs.push_back(*tensor);
      return step(inputs);
    };
  } else {
    throw Error("train: to capture steps, a batch needs a tensors() member");
  }
}

}  // namespace detail

/// Trains any model. `batches` has size() and operator[], as a std::vector does, and its
/// shuffle(epoch) is called if it has one. `loss_of(batch)` returns the mean loss of the batch's
/// `tokens`, or of the batch if it has no such member. Throws if the loss, or the
/// optimiser's gradient_norm(), stops being finite.
template <class Optimizer, class Batches, class LossFunction>
TrainState train(Optimizer& optimizer, Batches& batches, const LossFunction& loss_of,
                 const TrainOptions& options = {}) {
  const auto start_epoch = [&]([[maybe_unused]] int64_t epoch) {
    if constexpr (requires { batches.shuffle(epoch); }) batches.shuffle(epoch);
  };
  using Batch = std::remove_cvref_t<decltype(batches[0])>;
  const auto learn = [&](const Batch& batch) {
    Tensors results = {loss_of(batch), {}};
    backward(results[0]);
    optimizer.step();
    if constexpr (requires { optimizer.gradient_norm(); }) results[1] = optimizer.gradient_norm();
    return results;
  };
  const std::function<Tensors(const Batch&)> run =
      options.capture ? detail::captured<Batch>(learn) : learn;
  const auto step = [&](std::size_t index) {
    const auto& batch = batches[index];
    const Tensors results = run(batch);
    detail::StepResult result{results[0], 1, results[1]};
    if constexpr (requires { int64_t(batch.tokens); }) result.tokens = batch.tokens;
    return result;
  };
  return detail::run_training(static_cast<int64_t>(batches.size()), start_epoch, step, options);
}

}  // namespace weft
