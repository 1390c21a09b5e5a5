#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// [count, width]: sines in the first half of each row and cosines in the second, with wavelengths
/// from 2 pi to `base` times that (Vaswani et al., 2017). It is also the table that `rotary` takes.
Tensor sinusoidal_positions(int64_t count, int64_t width, const TensorOptions& options = {},
                            double base = 1e4);

}  // namespace weft
