#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/nn/training/position.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace weft {
namespace {

template <class Position, class Visit>
void for_each_field(Position& at, const Visit& visit) {
  visit("batches", at.batches);
  visit("accumulate", at.accumulate);
  visit("last_step", at.last_step);
  visit("step", at.step);
  visit("epoch_loss", at.in_epoch.sum);
  visit("epoch_tokens", at.in_epoch.tokens);
  visit("unlogged_loss", at.since_logged.sum);
  visit("unlogged_tokens", at.since_logged.tokens);
  visit("best_step", at.best_step);
  visit("best_score", at.best_score);
  visit("best_loss", at.best_loss);
  visit("validations_since_gain", at.validations_since_gain);
}

int64_t last_step_of(const RunPosition& at, const TrainOptions& options) {
  WEFT_CHECK(at.batches > 0, "train: there are no batches");
  WEFT_CHECK(at.accumulate > 0, "train: a step cannot take {} batches", at.accumulate);
  WEFT_CHECK(options.epochs >= 0 && options.steps >= 0 && (options.epochs > 0 || options.steps > 0),
             "train: needs a number of epochs or of steps, not {} and {}", options.epochs,
             options.steps);
  if (options.epochs == 0) return options.steps;
  const int64_t by_epochs =
      std::min(options.epochs, INT64_MAX / at.steps_in_epoch()) * at.steps_in_epoch();
  return options.steps == 0 ? by_epochs : std::min(options.steps, by_epochs);
}

Settings settings_of(const TrainOptions& options) {
  Settings settings = options.checkpoints.settings;
  settings["seed"] = std::to_string(options.seed);
  settings["valid-every"] = std::to_string(options.validation.every);
  settings["best-by"] = options.validation.best_by;
  return settings;
}

}  // namespace

RunPosition RunPosition::in(const Checkpoint& checkpoint) {
  Metadata fields = checkpoint.metadata("position");
  RunPosition at;
  for_each_field(at, [&](const char* name, auto& value) {
    const std::string& text = fields[name];
    WEFT_CHECK(std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc(),
               "{} does not hold a run's {}", checkpoint.name(), name);
  });
  return at;
}

RunPosition RunPosition::of(int64_t batches, const TrainOptions& options,
                            const std::optional<RunPosition>& saved) {
  RunPosition at = saved.value_or(RunPosition{batches, batches_in_a_step(options, saved)});
  WEFT_CHECK(at.batches == batches, "cannot resume: an epoch had {} batches, and now has {}",
             at.batches, batches);
  at.last_step = last_step_of(at, options);
  return at;
}

void RunPosition::note_score(double score, double loss, bool higher_is_better) {
  const double sign = higher_is_better ? -1 : 1;
  const std::pair found(sign * score, loss);
  const std::pair best(sign * best_score, best_loss);
  const bool gains = !std::isnan(score + loss) && (best_step == 0 || found < best);
  validations_since_gain = gains ? 0 : validations_since_gain + 1;
  if (!gains && found != best) return;
  best_step = step;
  best_score = score;
  best_loss = loss;
}

std::map<std::string, Metadata> RunPosition::stored(const TrainOptions& options) const {
  Metadata fields;
  for_each_field(*this,
                 [&](const char* name, auto value) { fields[name] = fmt::format("{}", value); });
  return {{"position", fields}, {"settings", settings_of(options)}};
}

int64_t batches_in_a_step(const TrainOptions& options, const std::optional<RunPosition>& saved) {
  if (saved) return saved->accumulate;
  return options.accumulate != 0 ? options.accumulate : options.ranks.count();
}

std::string differences(const Checkpoint& checkpoint, const TrainOptions& options) {
  std::vector<std::string> found;
  const auto compare = [&](const std::string& name, const auto& before, const auto& now) {
    if (before != now) found.push_back(fmt::format("{} was {}, and is now {}", name, before, now));
  };
  std::map<std::string, std::array<std::optional<std::string>, 2>> settings;
  for (const auto& [name, value] : checkpoint.metadata("settings")) settings[name][0] = value;
  for (const auto& [name, value] : settings_of(options)) settings[name][1] = value;
  for (const auto& [name, values] : settings)
    compare(name, values[0].value_or("not set"), values[1].value_or("not set"));
  const RunPosition at = RunPosition::in(checkpoint);
  if (options.accumulate != 0) compare("accumulate", at.accumulate, options.accumulate);
  compare("the number of steps, which can only grow,", at.last_step,
          std::min(at.last_step, last_step_of(at, options)));
  return fmt::format("{}", fmt::join(found, "; "));
}

}  // namespace weft
