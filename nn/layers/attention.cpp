#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/nn/layers/attention.h>
#include <weft/ops/choice.h>
#include <weft/ops/rotary.h>
#include <weft/ops/softmax.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// Scores [batch, heads, queries, keys], with -inf where the options let no query look.
Tensor masked(Tensor scores, const AttentionOptions& options) {
  const auto keep = [&](const Tensor& allowed) { scores = where(allowed, scores, -INFINITY); };
  if (const Tensor& mask = options.mask; mask.defined()) {
    WEFT_CHECK(broadcasts_to(mask.shape(), scores.shape()),
               "attention: a mask of shape {} does not broadcast to the scores' {}", mask.shape(),
               scores.shape());
    if (mask.dtype() == DType::Bool) {
      keep(mask);
    } else {
      scores += mask;
    }
  }
  const int64_t keys = scores.size(3);
  if (options.causal) keep(key_distances(scores.size(2), keys, scores.device()) <= 0);
  if (const Tensor& lengths = options.key_lengths; lengths.defined()) {
    require(lengths >= 0 && lengths <= keys, "attention: a key length is out of range");
    keep(arange(keys, {.device = scores.device()}) < reshape(lengths, {scores.size(0), 1, 1, 1}));
  }
  return scores;
}

}  // namespace

Tensor split_heads(const Tensor& x, int64_t heads) {
  WEFT_CHECK(x.rank() == 3 && heads > 0 && x.size(2) % heads == 0,
             "attention: shape {} is not [batch, positions, a multiple of {} heads]", x.shape(),
             heads);
  return transpose(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

Tensor merge_heads(const Tensor& x) { return flatten(transpose(x, 1, 2), 2); }

std::optional<RelativePositions> MultiheadAttention::make_relative() const {
  if (reach <= 0) return std::nullopt;
  return RelativePositions{s / "relative", reach, depth};
}

KeysValues MultiheadAttention::project(const Tensor& memory) const {
  return {split_heads(k_proj(memory), heads), split_heads(v_proj(memory), heads)};
}

Tensor MultiheadAttention::attend(const Tensor& x, const KeysValues& memory,
                                  const AttentionOptions& options) const {
  if (!relative && (weight_dropout == 0 || !training())) {
    return out_proj(
        merge_heads(attention(split_heads(q_proj(x), heads), memory.keys, memory.values, options)));
  }
  const Tensor shares = dropout(weights(x, memory, options), weight_dropout);
  Tensor result = matmul(shares, memory.values);
  if (relative) result += relative->result(shares);
  return out_proj(merge_heads(result));
}

Tensor MultiheadAttention::attend(const Tensor& x, const SlotCache& memory,
                                  const SlotTable& table) const {
  if (!relative) return out_proj(memory.attend(table, q_proj(x), heads));
  const auto [keys, values] = memory.gathered(table);
  return attend(x, {split_heads(keys, heads), split_heads(values, heads)});
}

Tensor MultiheadAttention::weights(const Tensor& x, const KeysValues& memory,
                                   const AttentionOptions& options) const {
  // Contiguous, or each of the two products would make a copy of its own.
  Tensor queries = contiguous(split_heads(q_proj(x), heads));
  queries *= options.scale.value_or(init::fan_scale(depth));
  Tensor scores = matmul(queries, transpose(memory.keys));
  if (relative) scores += relative->scores(queries, scores.size(3));
  return softmax(masked(scores, options));
}

Tensor GroupedQueryAttention::operator()(const Tensor& x,
                                         const SelfAttentionOptions& options) const {
  Tensor queries = split_heads(q_proj(x), heads);
  KeysValues memory{split_heads(k_proj(x), key_value_heads),
                    split_heads(v_proj(x), key_value_heads)};
  if (const Tensor& table = options.rotary_table; table.defined()) {
    const int64_t first = options.cache != nullptr ? options.cache->length() : 0;
    const int64_t end = first + x.size(1);
    WEFT_CHECK(end <= table.size(-2),
               "GroupedQueryAttention: {} positions are more than the rotary table's {}", end,
               table.size(-2));
    const Tensor angles = slice(table, -2, first, end);
    queries = rotary(queries, angles);
    memory.keys = rotary(memory.keys, angles);
  }
  if (options.cache != nullptr) memory = options.cache->append(memory);
  return o_proj(
      merge_heads(attention(queries, memory.keys, memory.values,
                            {options.causal, options.key_lengths, options.mask, options.scale})));
}

}  // namespace weft
