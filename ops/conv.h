#pragma once

#include <weft/core/tensor.h>

namespace weft {

struct ConvOptions {
  int64_t stride = 1;
  /// Zeros at both ends. For a causal convolution, `pad` the start instead.
  int64_t padding = 0;
  int64_t dilation = 1;
  int64_t groups = 1;
};

/// x [batch, in, positions] with weight [out, in / groups, taps] and bias [out], to
/// [batch, out, positions].
Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
              const ConvOptions& options = {});

}  // namespace weft
