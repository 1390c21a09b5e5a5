#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// [count, width]: sines in the first half of each row and cosines in the second, with wavelengths
/// from 2 pi to 10000 times that (Vaswani et al., 2017).
Tensor sinusoidal_positions(int64_t count, int64_t width, const TensorOptions& options = {});

}  // namespace weft
