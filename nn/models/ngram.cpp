#include <weft/nn/models/check_ids.h>
#include <weft/nn/models/ngram.h>
#include <weft/ops/join.h>
#include <weft/ops/view.h>

namespace weft {

Tensor NGram::operator()(const Tensor& ids, State* state) const {
  check_ids("NGram", ids);
  const int64_t positions = ids.size(1);
  const Tensor words = dropout(embed(ids), config.dropout);
  const Tensor all = state != nullptr && state->recent.defined()
                         ? concat({state->recent, words}, 1)
                         : pad(words, {0, 0, config.history - 1, 0});
  if (state != nullptr) state->recent = slice(all, 1, positions, all.size(1));
  Tensors oldest_first;
  for (int64_t i = 0; i < config.history; ++i)
    oldest_first.push_back(slice(all, 1, i, i + positions));
  return dropout(hidden(concat(oldest_first, 2)), config.dropout);
}

}  // namespace weft
