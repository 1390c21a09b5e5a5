#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// Applied in this order.
struct SamplingOptions {
  /// Divides the logits; 0 always takes the likeliest token.
  double temperature = 1;
  /// Keeps this many of the likeliest tokens; 0 for all.
  int64_t top_k = 0;
  /// Keeps the fewest of the likeliest whose probabilities reach this sum (Holtzman et al., 2020).
  double top_p = 1;
};

void check_sampling_options(const SamplingOptions& options);

/// Draws an i64 token for each row of `logits` [..., vocab], from this thread's random numbers.
Tensor sample(const Tensor& logits, const SamplingOptions& options = {});

}  // namespace weft
