#include <weft/core/check.h>
#include <weft/nn/models/gpt.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// `packed` is [batch, positions, 3, heads, depth].
Tensor attend_causally(const Tensor& packed, KeyValueCache* past) {
  if (past == nullptr) return packed_attention(packed, {.causal = true});
  const auto part = [&](int index) { return transpose(select(packed, 2, index), 1, 2); };
  const KeysValues& memory = past->append({part(1), part(2)});
  return attention(part(0), memory.keys, memory.values, {.causal = true});
}

}  // namespace

Tensor GptBlock::operator()(Tensor x, KeyValueCache* past) const {
  const Tensor packed =
      reshape(attention_in(attention_norm(x)), {x.size(0), x.size(1), 3, config.heads, -1});
  x = dropout_add(attention_out(merge_heads(attend_causally(packed, past))), x, config.dropout);
  return dropout_add(down(up(feed_norm(x))), x, config.dropout);
}

Tensor Gpt::operator()(const Tensor& ids, State* state) const {
  WEFT_CHECK(ids.rank() == 2, "Gpt: ids must be [batch, positions], not {}", ids.shape());
  const int64_t first = state != nullptr ? state->length() : 0;
  const int64_t end = first + ids.size(1);
  WEFT_CHECK(end <= config.context, "Gpt: {} positions are more than its {}", end, config.context);
  Tensor x = dropout(embed(ids) + slice(positions.weight, 0, first, end), config.dropout);
  for (std::size_t i = 0; i < blocks.size(); ++i)
    x = blocks[i](x, state != nullptr ? &state->layer(i) : nullptr);
  return norm(x);
}

}  // namespace weft
