#include <weft/nn/models/lstm.h>

namespace weft {

Tensor LstmModel::operator()(const Tensor& ids, State* state) const {
  const RecurrentOutput result =
      lstm(dropout(embed(ids), config.dropout), state != nullptr ? *state : State{});
  if (state != nullptr) *state = result.state;
  return dropout(result.output, config.dropout);
}

}  // namespace weft
