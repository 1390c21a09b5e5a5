#pragma once

#include <weft/core/dtype.h>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <numbers>

namespace weft {

/// The learning rate at each step, counted from 1: a constant, or any function of the step.
class Schedule {
 public:
  Schedule(double rate) : rate_at_([rate](int64_t) { return rate; }) {}
  template <std::invocable<int64_t> Function>
  Schedule(Function rate_at)
    requires(!std::same_as<Function, Schedule>)
      : rate_at_(std::move(rate_at)) {}

  double operator()(int64_t step) const { return rate_at_(step); }

 private:
  std::function<double(int64_t)> rate_at_;
};

/// Rises in a line to `peak` over `warmup` steps, then falls as 1 / sqrt(step).
inline Schedule inverse_sqrt(double peak, int64_t warmup) {
  return [=](int64_t step) {
    const double progress =
        static_cast<double>(step) / static_cast<double>(std::max<int64_t>(warmup, 1));
    return peak * std::min(progress, 1 / std::sqrt(progress));
  };
}

/// Rises in a line to `peak` over `warmup` steps, then falls along half a cosine to `floor` at step
/// `total`, and stays there.
inline Schedule cosine(double peak, int64_t warmup, int64_t total, double floor = 0) {
  return [=](int64_t step) {
    if (step <= warmup) return peak * static_cast<double>(step) / static_cast<double>(warmup);
    if (step >= total) return floor;
    const double progress =
        static_cast<double>(step - warmup) / static_cast<double>(total - warmup);
    return floor + (peak - floor) * (1 + std::cos(std::numbers::pi * progress)) / 2;
  };
}

}  // namespace weft
