#pragma once

#include <weft/device/kernels/gold.h>
#include <weft/device/loss_rules.h>

namespace weft {

/// Each row's loss, its gradient, or both in one visit; each times the row's share.
struct LossArgs {
  DType dtype;
  RowLayout layout;
  Loss rule;
  Scores kind;
  const void* scores;
  GoldInput gold;
  const void* shares;
  void* losses;  ///< null if not wanted
  GradientOf gradient_of;
  Output gradient;  ///< in the scores' dtype and layout, or the dense gold's; may be the scores

  /// Whether this is the usual cross-entropy, in which index or sparse gold costs only its entries.
  bool is_by_entries() const {
    return rule == Loss::CrossEntropy && gold.dense == nullptr && gold.class_weights == nullptr &&
           gradient_of == GradientOf::Logits;
  }
};

/// Multiplies in place. Zeros stay zero whatever the factor, and a single factor of 1 costs
/// nothing.
struct ScaleArgs {
  DType dtype;
  int64_t count;
  const void* factors;  ///< in the compute dtype
  bool one_factor;
  void* x;
};

/// How a fused projection and loss should hold its logits.
struct LogitChunks {
  int64_t rows;   ///< at a time
  int64_t width;  ///< the classes, or a few more if products are faster so
  /// Whether the host can read the shares without waiting, and so leave the padding rows out.
  bool skips_padding = false;
};

struct LossKernels {
  Kernel<LossArgs> evaluate;
  Kernel<ScaleArgs> scale;
  LogitChunks (*logit_chunks)(int64_t classes, DType dtype);
};

}  // namespace weft
