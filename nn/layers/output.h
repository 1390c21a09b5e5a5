#pragma once

#include <weft/nn/layers/basic.h>
#include <weft/ops/loss.h>

namespace weft {

/// A language model's last layer, from hidden states [..., width] to the next token.
struct OutputLayer {
  Scope s;
  int64_t width, vocab;
  /// An embedding's weight, to use in place of one of its own.
  Tensor tied{};
  bool has_bias = false;
  Tensor weight = tied.defined()
                      ? s.tie("weight", tied)
                      : s.matrix("weight", {vocab, width}, init::uniform(init::fan_scale(width)));
  Tensor bias = has_bias ? s.param("bias", {vocab}, init::zeros) : Tensor();

  /// The logits.
  Tensor operator()(const Tensor& hidden) const { return linear(hidden, weight, bias); }
  /// Their cross-entropy, without ever holding them all.
  Tensor loss(const Tensor& hidden, const Gold& gold, const LossOptions& options = {}) const {
    return linear_cross_entropy(hidden, weight, bias, gold, options);
  }
};

}  // namespace weft
