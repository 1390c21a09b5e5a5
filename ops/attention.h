#pragma once

#include <weft/core/tensor.h>

#include <optional>

namespace weft {

/// Any of the three masks may be given together.
struct AttentionOptions {
  /// The queries are the last positions of the keys' sequence, and see no key after their own.
  bool causal = false;
  /// [batch] integers: how many of each row's keys are not padding.
  Tensor key_lengths{};
  /// Broadcasts to [batch, heads, queries, keys]. A bool mask is true where a query may look. Any
  /// other is added to the scores, and may need a gradient.
  Tensor mask{};
  /// 1 / sqrt(depth) by default.
  std::optional<double> scale{};
};

/// softmax(q k^T scale + mask) v, on [batch, heads, positions, depth] tensors, without keeping the
/// scores. A query with no key left gets zeros. The result is laid out so that merging its heads
/// (transposing axes 1 and 2, then reshaping) copies nothing.
///
/// `k` and `v` may have fewer heads than `q`; each then serves a group of neighbouring ones.
Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v,
                 const AttentionOptions& options = {});

/// `attention` on the q, k and v of one projection, as [batch, positions, 3, heads, depth]. Their
/// gradients are written side by side too, which saves joining them.
Tensor packed_attention(const Tensor& packed, const AttentionOptions& options = {});

}  // namespace weft
