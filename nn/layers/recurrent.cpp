#include <weft/core/check.h>
#include <weft/nn/layers/recurrent.h>
#include <weft/ops/choice.h>
#include <weft/ops/index.h>
#include <weft/ops/join.h>
#include <weft/ops/matmul.h>
#include <weft/ops/view.h>

namespace weft {

RecurrentState RecurrentState::selected(const Tensor& rows) const {
  const auto of = [&](const Tensor& x) { return x.defined() ? index_select(x, 1, rows) : x; };
  return {of(h), of(c)};
}

Recurrent::Recurrent(Cell cell, const Scope& s, int64_t in, int64_t width,
                     const RecurrentOptions& options)
    : cell_(cell), in_(in), width_(width), options_(options) {
  WEFT_CHECK(options.layers > 0 && width > 0,
             "{}: needs at least 1 layer and a width of 1, not {} and {}", name(), options.layers,
             width);
  const int64_t directions = options.bidirectional ? 2 : 1;
  const int64_t rows = gates_of(cell) * width;
  for (int64_t layer = 0; layer < options.layers; ++layer) {
    for (int64_t direction = 0; direction < directions; ++direction) {
      const auto param = [&](const char* kind, const Shape& shape) {
        return s.param(fmt::format("{}_l{}{}", kind, layer, direction == 1 ? "_reverse" : ""),
                       shape, init::uniform(init::fan_scale(width)));
      };
      weights_.push_back({param("weight_ih", {rows, layer == 0 ? in : directions * width}),
                          param("weight_hh", {rows, width}),
                          options.bias ? param("bias_ih", {rows}) : Tensor(),
                          options.bias ? param("bias_hh", {rows}) : Tensor()});
    }
  }
}

Tensor Recurrent::stacked(const RecurrentState& state, const Tensor& x) const {
  const Shape shape{std::ssize(weights_), x.size(0), width_};
  WEFT_CHECK(cell_ == Cell::Lstm || !state.c.defined(), "GRU: its state has no c");
  Tensors parts = {state.h, state.c};
  parts.resize(states_of(cell_));
  for (Tensor& part : parts) {
    if (!part.defined()) part = zeros(shape, x.options());
    WEFT_CHECK(part.shape() == shape, "{}: an input of shape {} needs a state of shape {}, not {}",
               name(), x.shape(), shape, part.shape());
  }
  return stack(parts, 1);
}

RecurrentOutput Recurrent::operator()(const Tensor& x, const RecurrentState& initial,
                                      const Tensor& lengths) const {
  WEFT_CHECK(x.rank() == 3 && x.size(2) == in_, "{}: shape {} is not [batch, positions, {}]",
             name(), x.shape(), in_);
  const Tensor starts = stacked(initial, x);
  const int64_t steps = x.size(1);
  Tensor sequence = transpose(x, 0, 1);
  Tensors ends;
  for (int64_t layer = 0; layer < options_.layers; ++layer) {
    if (layer > 0) sequence = dropout(sequence, options_.dropout);
    Tensors outputs;
    for (const bool reversed : {false, true}) {
      if (reversed && !options_.bidirectional) break;
      const auto& [weight_ih, weight_hh, bias_ih, bias_hh] = weights_[ends.size()];
      const Tensor states = recurrence(cell_, linear(sequence, weight_ih, bias_ih),
                                       select(starts, 0, std::ssize(ends)), weight_hh, bias_hh,
                                       {.lengths = lengths, .reversed = reversed});
      outputs.push_back(
          slice(select(states, 0, 0), 0, reversed ? 0 : 1, reversed ? steps : steps + 1));
      ends.push_back(select(states, 1, reversed ? 0 : steps));
    }
    sequence = outputs.size() == 1 ? outputs[0] : concat(outputs, 2);
  }
  if (lengths.defined()) {
    const Tensor padding = unsqueeze(arange(steps, {DType::I64, x.device()}), 1) >= lengths;
    sequence = masked_fill(sequence, unsqueeze(padding, 2), 0);
  }
  const Tensor last = stack(ends, 1);
  return {transpose(sequence, 0, 1),
          {select(last, 0, 0), cell_ == Cell::Lstm ? select(last, 0, 1) : Tensor()}};
}

}  // namespace weft
