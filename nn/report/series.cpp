#include <weft/nn/report/series.h>

#include <cmath>
#include <utility>

namespace weft {

void Series::Sums::add(const Sums& other) {
  step += other.step;
  value += other.value;
  count += other.count;
}

void Series::add(int64_t step, double value) {
  last_ = value;
  if (!std::isfinite(static_cast<float>(value))) {
    ++left_out_;
    return;
  }
  spans_[step >> shift_].add({static_cast<double>(step), value, 1});
  for (; spans_.size() > most_points; ++shift_) {
    for (const auto& [span, sums] : std::exchange(spans_, {})) spans_[span >> 1].add(sums);
  }
}

std::vector<Series::Point> Series::points() const {
  std::vector<Point> means;
  means.reserve(spans_.size());
  for (const auto& [span, sums] : spans_)
    means.push_back({sums.step / sums.count, sums.value / sums.count});
  return means;
}

}  // namespace weft
