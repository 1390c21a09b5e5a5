// The losses. docs/losses.md defines them. The loss of f16 or bf16 input is f32.
#pragma once

#include <weft/core/gold.h>
#include <weft/core/tensor.h>
#include <weft/device/loss_rules.h>
#include <weft/ops/axis.h>

#include <cstdint>
#include <optional>

namespace weft {

enum class Reduction : std::uint8_t {
  Mean,  ///< divides by the summed weights of the rows that are not padding; 0 if there are none
  Sum,
  None,  ///< one loss for each row
};

struct LossOptions {
  /// Where the classes are.
  Axis axis = -1;
  /// Replaces gold g by (1 - smoothing) g + smoothing / classes. OneHotError refuses it.
  double smoothing = 0;
  /// Rows with this label are padding: they add nothing, whatever their scores hold.
  int64_t ignore_index = default_ignore_index;
  /// Mean for the losses, and Sum for the two *_backward functions, unless it is given.
  std::optional<Reduction> reduction{};
  /// Broadcasts to the input's shape without the class axis. A row of weight 0 is padding.
  Tensor row_weights{};
  /// [classes], multiplying the gold. Only the cross-entropies take them.
  Tensor class_weights{};
};

/// -sum(gold * log_softmax(logits)). The gradient, exp(y) - gold, is computed in the same pass.
Tensor cross_entropy(const Tensor& logits, const Gold& gold, const LossOptions& options = {});

/// cross_entropy(linear(x, weight, bias), gold), holding only a few hundred rows of logits at once.
Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias,
                            const Gold& gold, const LossOptions& options = {});
Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Gold& gold,
                            const LossOptions& options = {});

// On log-probabilities y, or probabilities p. If those come from log_softmax or softmax, reshaped
// or not, backward reaches the logits in one kernel.

/// -sum(gold * y)
Tensor nll_loss(const Tensor& y, const Gold& gold, const LossOptions& options = {});
/// sum(gold * (log(gold) - y))
Tensor kl_div(const Tensor& y, const Gold& gold, const LossOptions& options = {});
/// -sum(gold * log(p))
Tensor log_loss(const Tensor& p, const Gold& gold, const LossOptions& options = {});
/// sum((p - gold)^2) / 2
Tensor squared_error(const Tensor& p, const Gold& gold, const LossOptions& options = {});

/// Any rule, on the result of softmax or log_softmax.
Tensor softmax_loss(const Tensor& y, const Gold& gold, Loss rule, const LossOptions& options = {});

/// The rule's gradient by the logits that `y` came from, with no graph.
Tensor log_softmax_backward(const Tensor& y, const Gold& gold, Loss rule,
                            const LossOptions& options = {});
Tensor softmax_backward(const Tensor& p, const Gold& gold, Loss rule,
                        const LossOptions& options = {});

}  // namespace weft
