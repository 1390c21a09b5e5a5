#include <weft/nn/layers/positions.h>
#include <weft/ops/in_place.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace weft {
namespace {

double stretched(double frequency, const WaveStretch& stretch) {
  const auto [factor, low, high, first_context] = stretch;
  const double turns = static_cast<double>(first_context) * frequency / (2 * std::numbers::pi);
  return std::lerp(frequency / factor, frequency,
                   std::clamp((turns - low) / (high - low), 0.0, 1.0));
}

}  // namespace

Tensor sinusoidal_positions(int64_t count, int64_t width, const TensorOptions& options, double base,
                            const WaveStretch& stretch) {
  Tensor table = empty({count, width}, options);
  const int64_t sines = (width + 1) / 2;
  std::vector<double> values(table.numel());
  for (int64_t i = 0; i < sines; ++i) {
    const double frequency = stretched(
        std::pow(base, -2 * static_cast<double>(i) / static_cast<double>(width)), stretch);
    for (int64_t position = 0; position < count; ++position) {
      const double angle = static_cast<double>(position) * frequency;
      values[position * width + i] = std::sin(angle);
      if (sines + i < width) values[position * width + sines + i] = std::cos(angle);
    }
  }
  copy_into(table, from_values(values, table.shape(), table.device()));
  return table;
}

}  // namespace weft
