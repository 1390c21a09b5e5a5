#pragma once

#include <weft/core/tensor.h>
#include <weft/nn/params/params.h>

namespace weft {

/// Llama 3's way to a longer context. A wave that fits `low_turns` times or fewer into the context
/// that a model first had is made `factor` times as long, one that fits `high_turns` times or more
/// stays as it is, and those between are blended.
struct WaveStretch {
  double factor = 1;
  double low_turns = 1, high_turns = 4;
  int64_t first_context = 8192;
};

/// [count, width]: sines in the first half of each row and cosines in the second, with wavelengths
/// from 2 pi to `base` times that (Vaswani et al., 2017). It is also the table that `rotary` takes.
Tensor sinusoidal_positions(int64_t count, int64_t width, const TensorOptions& options = {},
                            double base = 1e4, const WaveStretch& stretch = {});

/// [queries, keys] integers: how far each key is after each query, which is negative for an earlier
/// one. The queries are the last positions of the keys' sequence.
Tensor key_distances(int64_t queries, int64_t keys, Device device = default_device());

/// A learned vector for each distance from -`reach` to `reach`, which attention adds to a key or a
/// value that far from the query (Shaw et al., 2018). Those further off count as `reach` away.
struct RelativePositions {
  Scope s;
  int64_t reach, depth;
  Tensor keys = s.param("keys", {2 * reach + 1, depth}, init::normal(init::fan_scale(depth)));
  Tensor values = s.param("values", {2 * reach + 1, depth}, init::normal(init::fan_scale(depth)));

  /// Their share [batch, heads, queries, keys] of the scores of [batch, heads, queries, depth].
  Tensor scores(const Tensor& queries, int64_t key_count) const;
  /// Their share [batch, heads, queries, depth] of the result of [batch, heads, queries, keys].
  Tensor result(const Tensor& weights) const;
};

}  // namespace weft
