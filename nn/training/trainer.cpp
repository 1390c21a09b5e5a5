#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/training/keeper.h>
#include <weft/nn/training/reporter.h>
#include <weft/nn/training/step.h>

#include <cmath>
#include <utility>

namespace weft::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t steps_between_records = 100;
/// Reading a step's loss waits for the GPU, which would then stand idle.
constexpr int64_t gpu_steps_between_readings = 25;
constexpr int64_t skips_that_end_a_run = 10;

class Training {
 public:
  Training(const Learner& learner, const TrainOptions& options)
      : learner_(learner), options_(options) {}

  TrainState run() {
    const int64_t resumed_step = at_.step;
    bool stops = false;
    while (at_.step < at_.last_step && !stops && !is_out_of_patience()) {
      const Clock::time_point started = Clock::now();
      ++at_.step;
      if (at_.first_batch() == 0) start_epoch();
      if (at_.first_batch() == 0 || at_.step == resumed_step + 1) learner_.shuffle(at_.epoch());
      stepper_.take(at_);
      stops = is_asked_to_stop();
      busy_ += Clock::now() - started;
      after_step(stops);
    }
    reporter_.make_room();
    if (is_last() || is_out_of_patience()) keeper_.trust(at_.step);
    if (options_.ranks.is_first()) say_why_it_ended();
    options_.ranks.from_first({});  // no rank leaves before the files are written
    return state();
  }

 private:
  void start_epoch() {
    at_.in_epoch = {};
    busy_ = {};
    timed_tokens_ = 0;
  }

  void after_step(bool stops) {
    const bool validates = is_milestone(options_.validation.every);
    const bool saves = stops || is_milestone(options_.checkpoints.every);
    const bool records = validates || is_multiple_of(steps_between_records);
    if (saves || records || device_ == Device::cpu() ||
        is_multiple_of(gpu_steps_between_readings)) {
      read_outcomes();
      reporter_.show_progress(state());
    }
    for (const TrainHook& hook : options_.hooks) {
      if (!at_.ends_epoch() && !is_last() && !is_multiple_of(hook.every)) continue;
      read_outcomes();
      reporter_.make_room();
      hook.run(state());
    }
    if (skipped_in_a_row_ > 0) return;  // the weights are in doubt
    if (records) record(validates ? validate() : Metrics());
    if (saves || at_.best_step == at_.step || is_out_of_patience()) keeper_.save(at_);
  }

  void read_outcomes() {
    const Clock::time_point asked = Clock::now();
    for (const auto& [step, loss, gradient_norm] : stepper_.outcomes()) {
      gradient_norm_ = gradient_norm;
      timed_tokens_ += loss.tokens;
      if (!std::isfinite(gradient_norm)) {
        note_skipped(step);
        continue;
      }
      skipped_in_a_row_ = 0;
      keeper_.trust(step - 1);
      for (MeanLoss* mean : {&at_.in_epoch, &at_.since_logged})
        *mean = {mean->sum + loss.sum, mean->tokens + loss.tokens};
    }
    busy_ += Clock::now() - asked;
  }

  void note_skipped(int64_t step) {
    const int64_t skipped = ++skipped_in_a_row_;
    reporter_.make_room();
    // At the end there are no more steps to show that it was passing.
    if (skipped >= skips_that_end_a_run || step == at_.last_step) {
      keeper_.roll_back();
      options_.ranks.from_first({});
      fail(
          "training has diverged: every gradient from step {} to step {} held a NaN or an "
          "infinity; start a new run from the last good weights, with a lower learning rate",
          step - skipped + 1, step);
    }
    if (options_.ranks.is_first())
      log_warning(fmt::format("step {} is skipped: its gradient holds a NaN or an infinity", step));
  }

  Metrics validate() {
    const ValidationOptions& validation = options_.validation;
    reporter_.make_room();
    Metrics found;
    if (validation.run) {
      std::array<double, 2> score_and_loss{};
      if (options_.ranks.is_first()) {
        found = validation.run();
        WEFT_CHECK(found.contains(validation.best_by),
                   "train: validation gave no {} to pick the best model by", validation.best_by);
        score_and_loss = {found[validation.best_by],
                          found.contains("valid_loss") ? found["valid_loss"] : 0};
      }
      options_.ranks.sum(score_and_loss);
      at_.note_score(score_and_loss[0], score_and_loss[1], validation.higher_is_better);
    }
    reporter_.announce(state(), found, at_.best_step == at_.step);
    return found;
  }

  void record(Metrics metrics) {
    metrics.insert({{"loss", std::exchange(at_.since_logged, {}).value()},
                    {"lr", learner_.optimizer.rate()},
                    {"gradient_norm", gradient_norm_},
                    {"tokens_per_second", state().tokens_per_second}});
    reporter_.record(state(), metrics);
  }

  void say_why_it_ended() const {
    if (is_out_of_patience()) {
      log_info(fmt::format("stopping early: the last {} validations were no better",
                           at_.validations_since_gain));
    } else if (!is_last()) {
      log_info(fmt::format("stopped after step {} of {}", at_.step, at_.last_step));
    }
    if (at_.best_step > 0 && options_.progress) {
      log_info(fmt::format("the best {} was {:#.5g}, at step {}", options_.validation.best_by,
                           at_.best_score, at_.best_step));
    }
  }

  bool is_last() const { return at_.step == at_.last_step; }
  bool is_multiple_of(int64_t steps) const { return steps > 0 && at_.step % steps == 0; }

  /// A short text ends an epoch every few steps, and a run that counts only steps need not stop for
  /// each of those.
  bool is_milestone(int64_t every) const {
    const int64_t epochs_apart =
        options_.epochs > 0 ? 1 : (steps_between_records - 1) / at_.steps_in_epoch() + 1;
    return is_last() || is_multiple_of(every) ||
           is_multiple_of(epochs_apart * at_.steps_in_epoch());
  }

  bool is_out_of_patience() const {
    const int64_t patience = options_.validation.patience;
    return patience > 0 && at_.validations_since_gain >= patience;
  }

  bool is_asked_to_stop() const {
    if (!options_.should_stop) return false;
    double votes = options_.should_stop() ? 1 : 0;
    options_.ranks.sum({&votes, 1});
    return votes > 0;
  }

  TrainState state() const {
    return {at_.epoch(), at_.step, at_.in_epoch.value(), timed_tokens_ / busy_.count(),
            at_.ends_epoch()};
  }

  const Learner& learner_;
  const TrainOptions& options_;
  Device device_ = learner_.optimizer.params().root().options().device;
  Keeper keeper_{learner_.optimizer, options_};
  RunPosition at_ = keeper_.resume(learner_.batches);
  Stepper stepper_{learner_, options_, at_.accumulate};
  Reporter reporter_{options_, at_, device_};
  int64_t skipped_in_a_row_ = 0;
  double gradient_norm_ = 0, timed_tokens_ = 0;
  std::chrono::duration<double> busy_{};
};

}  // namespace

TrainState run_training(const Learner& learner, const TrainOptions& options) {
  return Training(learner, options).run();
}

}  // namespace weft::detail
