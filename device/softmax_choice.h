#pragma once

#include <cstdint>

namespace weft {

enum class SoftmaxImplementation : std::uint8_t {
  Weft,
  /// oneDNN's or cuDNN's, for f32 softmax and log-softmax and their backward from an upstream
  /// gradient, and so for logsumexp's backward. They may give NaN on a masked row.
  Vendor,
};

/// Applies to all of Weft in this process.
void set_softmax_implementation(SoftmaxImplementation implementation);
SoftmaxImplementation softmax_implementation();

}  // namespace weft
