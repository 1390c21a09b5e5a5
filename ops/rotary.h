#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// Rotary positions (Su et al., 2021): turns each element of the first half of the last axis with
/// its partner in the second, as Llama's weights expect. `table` has the sines and then the cosines
/// of the angles, as rows of `sinusoidal_positions` do, and broadcasts to x's shape.
Tensor rotary(const Tensor& x, const Tensor& table);

}  // namespace weft
