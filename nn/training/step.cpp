#include <weft/autograd/backward.h>
#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/memory_pool.h>
#include <weft/nn/training/step.h>
#include <weft/ops/create.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/join.h>
#include <weft/ops/random.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <utility>

namespace weft {

Stepper::Stepper(const detail::Learner& learner, const TrainOptions& options, int64_t accumulate)
    : learner_(learner),
      ranks_(options.ranks),
      seed_(options.seed),
      average_(options.average),
      device_(learner.optimizer.params().root().options().device),
      exchange_(ranks_, learner.optimizer.params()) {
  if (!options.capture || accumulate > 1 || ranks_.count() > 1) return;
  captured_.emplace([this](const Tensors& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) *replayed_->tensors[i] = inputs[i];
    const Tensor loss = replayed_->loss();
    backward(loss);
    update();
    return Tensors{loss};
  });
}

void Stepper::take(const RunPosition& at) {
  const int64_t end = std::min(at.first_batch() + at.accumulate, at.batches);
  std::vector<detail::LoadedBatch> batches;
  double tokens = 0;
  for (int64_t index = at.first_batch() + ranks_.index(); index < end; index += ranks_.count())
    tokens += static_cast<double>(batches.emplace_back(learner_.load(index)).tokens);
  ranks_.sum({&tokens, 1});
  const Tensor loss =
      captured_ ? replay(*captured_, batches[0], at.step) : learn(batches, tokens, at.step);

  const UsePool use(default_pool(device_));  // these would pin an arena
  pending_.push_back({at.step, tokens});
  pending_numbers_.push_back(
      stack({reshape(to(loss, DType::F64), {}), learner_.optimizer.gradient_norm()}));
}

Tensor Stepper::learn(const std::vector<detail::LoadedBatch>& batches, double all_tokens,
                      int64_t step) {
  Tensor total;
  const auto add_gradients = [&](int64_t own) {
    // Keyed by the batch's place in the step, so that its masks are the same on whichever rank.
    const RandomScope random({seed_, step, ranks_.index() + own * ranks_.count()});
    const auto tokens = static_cast<double>(batches[own].tokens);
    Tensor loss = batches[own].loss();
    if (tokens != all_tokens) loss = loss * (tokens / all_tokens);
    backward(loss);
    total = total.defined() ? total + detach(loss) : detach(loss);
  };
  const int64_t last = std::ssize(batches) - 1;
  for (int64_t own = 0; own < last; ++own) add_gradients(own);
  exchange_.sum_during([&] {
    if (last >= 0) add_gradients(last);
  });
  const RandomScope random({seed_, step, -1});  // a rule of one's own may draw, alike on all ranks
  update();
  return total.defined() ? total : zeros({}, {.device = device_});
}

Tensor Stepper::replay(const Captured& captured, const detail::LoadedBatch& batch, int64_t step) {
  WEFT_CHECK(!batch.tensors.empty(), "train: to capture steps, a batch needs a tensors() member");
  Tensors inputs;
  for (const Tensor* tensor : batch.tensors) inputs.push_back(*tensor);
  replayed_ = &batch;
  const RandomScope random({seed_, step});
  return detach(captured(inputs)[0]);
}

void Stepper::update() {
  learner_.step_optimizer();
  if (average_) average_->update();
}

std::vector<Stepper::Outcome> Stepper::outcomes() {
  if (pending_.empty()) return {};
  const std::vector<double> own = concat(std::exchange(pending_numbers_, {})).to_vector<double>();
  std::vector<double> summed = own;  // for the losses: the norms are the whole step's already
  ranks_.sum(summed);
  std::vector<Outcome> found;
  for (const auto& [step, tokens] : std::exchange(pending_, {})) {
    const std::size_t at = 2 * found.size();
    found.push_back({step, {summed[at] * tokens, tokens}, own[at + 1]});
  }
  return found;
}

}  // namespace weft
