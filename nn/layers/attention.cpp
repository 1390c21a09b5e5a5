#include <weft/core/check.h>
#include <weft/nn/layers/attention.h>
#include <weft/ops/rotary.h>
#include <weft/ops/view.h>

namespace weft {

Tensor split_heads(const Tensor& x, int64_t heads) {
  WEFT_CHECK(x.rank() == 3 && heads > 0 && x.size(2) % heads == 0,
             "attention: shape {} is not [batch, positions, a multiple of {} heads]", x.shape(),
             heads);
  return transpose(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

Tensor merge_heads(const Tensor& x) { return flatten(transpose(x, 1, 2), 2); }

KeysValues MultiheadAttention::project(const Tensor& memory) const {
  return {split_heads(k_proj(memory), heads), split_heads(v_proj(memory), heads)};
}

Tensor MultiheadAttention::attend(const Tensor& x, const KeysValues& memory,
                                  const AttentionOptions& options) const {
  return out_proj(
      merge_heads(attention(split_heads(q_proj(x), heads), memory.keys, memory.values, options)));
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
