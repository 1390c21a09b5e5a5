#pragma once

#include <weft/core/gold.h>
#include <weft/core/tensor.h>

#include <cstdint>

namespace weft {

enum class Reduction : std::uint8_t {
  Mean,  ///< over the rows that are not padding; 0 if there are none
  Sum,
  None,  ///< one loss for each row, in the gold's shape
};

struct LossOptions {
  /// The axis of the classes.
  int axis = -1;
  /// Replaces gold g by (1 - smoothing) g + smoothing / classes.
  double smoothing = 0;
  /// Rows with this label are padding: they add nothing, whatever their logits hold.
  int64_t ignore_index = default_ignore_index;
  Reduction reduction = Reduction::Mean;
};

/// -sum(gold * log_softmax(logits)). The gold has the logits' shape without the class axis. The
/// gradient, exp(y) - gold, is computed in the same pass as the loss.
Tensor cross_entropy(const Tensor& logits, const Gold& gold, const LossOptions& options = {});

/// cross_entropy(linear(x, weight, bias), gold), holding only a few hundred rows of logits at once.
Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias,
                            const Gold& gold, const LossOptions& options = {});
Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Gold& gold,
                            const LossOptions& options = {});

}  // namespace weft
