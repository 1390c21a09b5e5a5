#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/memory_pool.h>
#include <weft/nn/training/progress.h>
#include <weft/nn/training/trainer.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/random.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>

namespace weft::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// How often the loss is looked at when nothing else asks for it, to notice divergence.
constexpr int64_t steps_between_checks = 100;

/// An epoch's running totals. The loss stays on its device until it is asked for.
class EpochTotals {
 public:
  void add(const StepResult& result, Clock::duration elapsed) {
    const UsePool use(default_pool(result.loss.device()));  // the totals would pin an arena
    const Tensor weighted =
        to(detach(result.loss), DType::F64) * static_cast<double>(result.tokens);
    add_to(loss_, weighted);
    if (result.gradient_norm.defined()) add_to(norms_, result.gradient_norm);
    tokens_ += static_cast<double>(result.tokens);
    elapsed_ += elapsed;
  }

  TrainState state(int64_t epoch, int64_t step) {
    const Clock::time_point asked = Clock::now();
    const auto loss = loss_.item<double>();
    elapsed_ += Clock::now() - asked;  // a GPU was still at work on the steps
    WEFT_CHECK(std::isfinite(loss),
               "training has diverged: the loss is {} by step {}; try a lower learning rate", loss,
               step);
    WEFT_CHECK(!norms_.defined() || std::isfinite(norms_.item<double>()),
               "training has stopped: a gradient held a NaN or an infinity by step {}", step);
    return {epoch, step, loss / std::max(tokens_, 1.0), tokens_ / elapsed_.count()};
  }

 private:
  static void add_to(Tensor& total, const Tensor& term) {
    total = total.defined() ? total + term : term;
  }

  Tensor loss_, norms_;
  double tokens_ = 0;
  std::chrono::duration<double> elapsed_{};
};

}  // namespace

int64_t count_steps(int64_t batches, const TrainOptions& options) {
  WEFT_CHECK(batches > 0, "train: there are no batches");
  WEFT_CHECK(options.epochs >= 0 && options.steps >= 0 && (options.epochs > 0 || options.steps > 0),
             "train: needs a number of epochs or of steps, not {} and {}", options.epochs,
             options.steps);
  if (options.epochs == 0) return options.steps;
  const int64_t by_epochs = std::min(options.epochs, INT64_MAX / batches) * batches;
  return options.steps == 0 ? by_epochs : std::min(options.steps, by_epochs);
}

TrainState run_training(int64_t batches, const std::function<void(int64_t)>& start_epoch,
                        const std::function<StepResult(std::size_t)>& step,
                        const TrainOptions& options) {
  const int64_t total = count_steps(batches, options);
  ProgressBar bar;
  EpochTotals totals;
  TrainState state;
  for (int64_t number = 1; number <= total; ++number) {
    const int64_t epoch = (number - 1) / batches + 1;
    const int64_t batch = (number - 1) % batches;
    const Clock::time_point started = Clock::now();
    if (batch == 0) {
      start_epoch(epoch);
      totals = {};
    }
    const RandomScope random({.seed = options.seed, .step = number});
    const StepResult result = step(batch);
    totals.add(result, Clock::now() - started);

    const bool ends_epoch = batch + 1 == batches || number == total;
    if (ends_epoch || number % steps_between_checks == 0) state = totals.state(epoch, number);
    for (const TrainHook& hook : options.hooks) {
      if (!ends_epoch && (hook.every <= 0 || number % hook.every != 0)) continue;
      bar.clear();
      hook.run(totals.state(epoch, number));
    }
    if (options.progress && bar.is_due()) {
      state = totals.state(epoch, number);
      bar.show(static_cast<double>(number) / static_cast<double>(total),
               fmt::format("epoch {}  loss {:.3f}  {:.0f} tokens/s", epoch, state.loss,
                           state.tokens_per_second));
    }
  }
  return state;
}

}  // namespace weft::detail
