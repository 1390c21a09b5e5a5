#include <weft/core/check.h>
#include <weft/nn/models/check_ids.h>
#include <weft/nn/models/gpt.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// `projected` is [batch, positions, 3 * width]: queries, keys and values.
Tensor attend_causally(const Tensor& projected, int64_t heads, KeyValueCache* past) {
  if (past == nullptr) {
    return packed_attention(
        reshape(projected, {projected.size(0), projected.size(1), 3, heads, -1}), {.causal = true});
  }
  const Tensors qkv = split(split_heads(projected, 3 * heads), heads, 1);
  const KeysValues& memory = past->append({qkv[1], qkv[2]});
  return attention(qkv[0], memory.keys, memory.values, {.causal = true});
}

}  // namespace

Tensor GptBlock::operator()(Tensor x, KeyValueCache* past) const {
  const Tensor attended = attend_causally(attention_in(attention_norm(x)), config.heads, past);
  x = dropout_add(attention_out(merge_heads(attended)), x, config.dropout);
  return dropout_add(down(up(feed_norm(x))), x, config.dropout);
}

Tensor Gpt::operator()(const Tensor& ids, State* state) const {
  check_ids("Gpt", ids);
  const int64_t first = state != nullptr ? state->length() : 0;
  const int64_t end = first + ids.size(1);
  WEFT_CHECK(end <= config.context, "Gpt: {} positions are more than its {}", end, config.context);
  Tensor x = dropout(embed(ids) + slice(positions, 0, first, end), config.dropout);
  for (std::size_t i = 0; i < blocks.size(); ++i)
    x = blocks[i](x, state != nullptr ? &state->layer(i) : nullptr);
  return norm(x);
}

}  // namespace weft
