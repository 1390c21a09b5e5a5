#pragma once

#include <weft/nn/layers/basic.h>
#include <weft/ops/attention.h>

namespace weft {

/// What is attended to: both are [batch, heads, positions, depth], or undefined while empty.
struct KeysValues {
  Tensor keys{}, values{};

  /// These followed by the positions of `more`.
  KeysValues extended(const KeysValues& more) const;
  /// The rows of the batch that `rows` names.
  KeysValues selected(const Tensor& rows) const;
};

/// Inputs and results are [batch, positions, width].
struct MultiheadAttention {
  Scope s;
  int64_t width, heads;
  Linear q_proj{s / "q_proj", width, width};
  Linear k_proj{s / "k_proj", width, width};
  Linear v_proj{s / "v_proj", width, width};
  Linear out_proj{s / "out_proj", width, width};

  KeysValues project(const Tensor& memory) const;
  Tensor attend(const Tensor& x, const KeysValues& memory,
                const AttentionOptions& options = {}) const;

  /// Self-attention.
  Tensor operator()(const Tensor& x, const AttentionOptions& options = {}) const {
    return attend(x, project(x), options);
  }
};

}  // namespace weft
