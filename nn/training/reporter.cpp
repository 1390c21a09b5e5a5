#include <fmt/format.h>
#include <weft/core/log.h>
#include <weft/core/memory_pool.h>
#include <weft/nn/training/reporter.h>

#include <algorithm>

namespace weft {
std::string describe(const Metrics& metrics) {
  std::string text;
  for (const auto& [name, value] : metrics) {
    std::string label = name == "bleu" ? "BLEU" : name;
    std::ranges::replace(label, '_', ' ');
    text.insert(name == "valid_loss" ? 0 : text.size(), fmt::format("  {} {:#.5g}", label, value));
  }
  return text;
}

Reporter::Reporter(const TrainOptions& options, const RunPosition& start, Device device)
    : shows_progress_(options.progress && options.ranks.is_first()),
      announces_(shows_progress_ && (options.validation.run || !options.log_folder.empty())),
      first_step_(start.step),
      last_step_(start.last_step),
      device_(device) {
  if (options.ranks.is_first() && !options.log_folder.empty())
    log_.emplace(options.log_folder, start.step);
}

void Reporter::show_progress(const TrainState& state) {
  if (!shows_progress_ || !bar_.is_due()) return;
  bar_.show(first_step_, state.step, last_step_,
            fmt::format("epoch {}  loss {:.3f}  {:.0f} tokens/s", state.epoch, state.loss,
                        state.tokens_per_second));
}

void Reporter::announce(const TrainState& state, const Metrics& validation, bool is_best) {
  if (!announces_) return;
  // A GPU's captured steps have a pool of their own.
  const std::size_t peak_bytes =
      device_ == Device::cpu() ? current_pool(device_).stats().peak_in_use : peak_reserved(device_);
  log_info(fmt::format("epoch {}  step {}  loss {:.3f}{}  {:.0f} tokens/s  {} MB{}", state.epoch,
                       state.step, state.loss, describe(validation), state.tokens_per_second,
                       peak_bytes >> 20, is_best ? "  best" : ""));
}

void Reporter::record(const TrainState& state, const Metrics& metrics) {
  if (log_) log_->record(state.step, state.epoch, metrics);
}

}  // namespace weft
