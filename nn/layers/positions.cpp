#include <weft/nn/layers/positions.h>
#include <weft/ops/choice.h>
#include <weft/ops/in_place.h>
#include <weft/ops/index.h>
#include <weft/ops/matmul.h>
#include <weft/ops/view.h>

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

/// [queries, keys, depth]: the row of `table` for each pair's distance.
Tensor for_each_pair(const Tensor& table, int64_t queries, int64_t keys) {
  const int64_t reach = table.size(0) / 2;
  return embedding(clamp(key_distances(queries, keys, table.device()), -reach, reach) + reach,
                   table);
}

/// [batch, heads, queries, m] times [queries, m, n]. A query's matrix serves every sentence and
/// head in one product, so it is never repeated for them.
Tensor times_own_matrix(const Tensor& x, const Tensor& matrices) {
  const Tensor by_query = matmul(transpose(flatten(x, 0, 1), 0, 1), matrices);
  return reshape(transpose(by_query, 0, 1), x.shape().with(3, matrices.size(2)));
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

Tensor key_distances(int64_t queries, int64_t keys, Device device) {
  const Tensor query_places = arange(queries, {.device = device}) + (keys - queries);
  return arange(keys, {.device = device}) - unsqueeze(query_places, 1);
}

Tensor RelativePositions::scores(const Tensor& queries, int64_t key_count) const {
  return times_own_matrix(queries, transpose(for_each_pair(keys, queries.size(2), key_count)));
}

Tensor RelativePositions::result(const Tensor& weights) const {
  return times_own_matrix(weights, for_each_pair(values, weights.size(2), weights.size(3)));
}

}  // namespace weft
