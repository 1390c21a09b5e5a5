#pragma once

#include <weft/core/tensor.h>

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

}  // namespace weft
