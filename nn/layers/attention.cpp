#include <weft/core/check.h>
#include <weft/nn/layers/attention.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

Tensor split_heads(const Tensor& x, int64_t heads) {
  WEFT_CHECK(x.rank() == 3 && heads > 0 && x.size(2) % heads == 0,
             "MultiheadAttention: shape {} is not [batch, positions, a multiple of {} heads]",
             x.shape(), heads);
  return transpose(reshape(x, {x.size(0), x.size(1), heads, x.size(2) / heads}), 1, 2);
}

}  // namespace

KeysValues KeysValues::extended(const KeysValues& more) const {
  if (!keys.defined()) return more;
  return {concat({keys, more.keys}, 2), concat({values, more.values}, 2)};
}

KeysValues KeysValues::selected(const Tensor& rows) const {
  return {index_select(keys, 0, rows), index_select(values, 0, rows)};
}

KeysValues MultiheadAttention::project(const Tensor& memory) const {
  return {split_heads(k_proj(memory), heads), split_heads(v_proj(memory), heads)};
}

Tensor MultiheadAttention::attend(const Tensor& x, const KeysValues& memory,
                                  const AttentionOptions& options) const {
  const Tensor y = attention(split_heads(q_proj(x), heads), memory.keys, memory.values, options);
  return out_proj(reshape(transpose(y, 1, 2), x.shape()));
}

}  // namespace weft
