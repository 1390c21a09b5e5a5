#include <weft/nn/models/check_ids.h>
#include <weft/nn/models/llama.h>

namespace weft {

Tensor LlamaBlock::operator()(Tensor x, const SelfAttentionOptions& options) const {
  x = dropout_add(attention(attention_norm(x), options), x, config.dropout);
  return dropout_add(feed_forward(feed_norm(x)), x, config.dropout);
}

Tensor Llama::operator()(const Tensor& ids, State* state) const {
  check_ids("Llama", ids);
  Tensor x = dropout(embed(ids), config.dropout);
  for (std::size_t i = 0; i < blocks.size(); ++i)
    x = blocks[i](x, {rotary_table, state != nullptr ? &state->layer(i) : nullptr});
  return norm(x);
}

}  // namespace weft
