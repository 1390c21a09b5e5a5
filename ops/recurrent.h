#pragma once

#include <weft/core/tensor.h>
#include <weft/device/kernels/recurrent.h>

namespace weft {

struct RecurrenceOptions {
  /// [batch] integers. A row keeps its state through the steps from its length on.
  Tensor lengths{};
  /// From the last step to the first.
  bool reversed = false;
};

/// The loop inside the LSTM and GRU layers. `projected` [steps, batch, gates * width] is the input
/// times its weights, `initial` [states, batch, width] has h and, for an LSTM, c, and `weight`
/// [gates * width, width] and `bias` project h.
///
/// Returns [states, steps + 1, batch, width]: the initial states and then those after each step, or
/// if reversed those after each step and then the initial ones.
Tensor recurrence(Cell cell, const Tensor& projected, const Tensor& initial, const Tensor& weight,
                  const Tensor& bias = {}, const RecurrenceOptions& options = {});

}  // namespace weft
