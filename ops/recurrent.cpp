#include <weft/ops/elementwise.h>
#include <weft/ops/product.h>
#include <weft/ops/recurrent.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

constexpr std::string_view recurrence_op = "recurrence";

/// States and gates are in the compute dtype; only the products' operands are rounded to 16 bits.
struct Loop {
  Cell cell;
  int64_t steps, batch, width;
  bool reversed;

  /// The step that is taken at this turn, and where its states lie.
  int64_t time(int64_t turn) const { return reversed ? steps - 1 - turn : turn; }
  int64_t before(int64_t time) const { return reversed ? time + 1 : time; }
  int64_t after(int64_t time) const { return reversed ? time : time + 1; }
  int64_t start() const { return reversed ? steps : 0; }

  CellStep at(int64_t time, const Tensor& lengths) const {
    return {cell,  batch,
            width, (steps + 1) * batch * width,
            time,  static_cast<const int64_t*>(launch::input(lengths))};
  }
};

Tensor at_step(const Tensor& x, int64_t index) {
  return x.defined() ? x.view(x.shape().without(0), x.strides().without(0), index * x.strides()[0])
                     : x;
}

void run_forward(const Loop& loop, const Tensor& input, const Tensor& weight, const Tensor& bias,
                 const Tensor& lengths, const Tensor& states, const Tensor& kept) {
  const Tensor h = at_step(states, 0);
  const Factor columns = Factor(weight).transposed();
  const Tensor hidden = empty({loop.batch, weight.size(0)}, states.options());
  for (int64_t turn = 0; turn < loop.steps; ++turn) {
    const int64_t time = loop.time(turn);
    const Tensor before = at_step(h, loop.before(time));
    multiply_wide(Factor(launch::converted(before, weight.dtype())), columns,
                  {hidden.mutable_bytes()});
    launch::on(h).recurrent.forward(
        {h.dtype(), loop.at(time, lengths), at_step(input, time).bytes(), hidden.bytes(),
         launch::input(bias), before.bytes(), at_step(h, loop.after(time)).mutable_bytes(),
         launch::output(at_step(kept, time))});
  }
}

void run_backward(BackwardStep& step, const Loop& loop) {
  const Tensor h = at_step(step.saved(0), 0);
  const Tensor& kept = step.saved(1);
  const Tensor& weight = step.saved(2);
  const Tensor dstates = step.own_upstream();
  const Tensor dh = at_step(dstates, 0);
  Tensor dinput = empty(step.shape(0), h.options());
  {
    // An LSTM only ever adds its two projections, so they have one gradient.
    const Tensor dhidden = loop.cell == Cell::Lstm ? dinput : empty(dinput.shape(), h.options());
    const Factor rows(weight);
    for (int64_t turn = loop.steps - 1; turn >= 0; --turn) {
      const int64_t time = loop.time(turn);
      const Tensor dbefore = at_step(dh, loop.before(time));
      launch::on(h).recurrent.backward(
          {h.dtype(), loop.at(time, step.saved(3)), at_step(kept, time).bytes(),
           at_step(h, loop.before(time)).bytes(), at_step(h, loop.after(time)).bytes(),
           at_step(dh, loop.after(time)).bytes(), at_step(dinput, time).mutable_bytes(),
           at_step(dhidden, time).mutable_bytes(), dbefore.mutable_bytes()});
      multiply_wide(Factor(launch::converted(at_step(dhidden, time), weight.dtype())), rows,
                    {dbefore.mutable_bytes(), true});
    }
    // The weight's gradient is one product over all the steps.
    const Tensor befores = slice(h, 0, loop.before(0), loop.before(0) + loop.steps);
    backward_projection(Factor::rows_of(launch::converted(dhidden, weight.dtype())),
                        launch::converted(befores, weight.dtype()), weight,
                        {{}, step.wide_output(2), step.wide_output(3)});
  }
  step.add(0, std::move(dinput));
  step.add(1, select(dstates, 1, loop.start()));
}

}  // namespace

Tensor recurrence(Cell cell, const Tensor& projected, const Tensor& initial, const Tensor& weight,
                  const Tensor& bias, const RecurrenceOptions& options) {
  const auto rule = [](int input, int axis) {
    return input == 4 || (input < 2 && axis == -2) ? -2 : mixed_axis;
  };
  return observed(
      recurrence_op, {&projected, &initial, &weight, &bias, &options.lengths}, rule, [&] {
        check_floating(recurrence_op, {projected, initial, weight}, {bias});
        WEFT_CHECK(
            projected.rank() == 3 && weight.rank() == 2 &&
                weight.size(0) == gates_of(cell) * weight.size(1) &&
                projected.size(2) == weight.size(0) &&
                initial.shape() == Shape({states_of(cell), projected.size(1), weight.size(1)}),
            "{}: an input of shape {} and states of shape {} do not fit a weight of shape {}",
            recurrence_op, projected.shape(), initial.shape(), weight.shape());
        check_projection(recurrence_op, initial, weight, bias);
        const Loop loop{cell, projected.size(0), projected.size(1), weight.size(1),
                        options.reversed};
        Tensor lengths = options.lengths;
        if (lengths.defined()) {
          WEFT_CHECK(lengths.shape() == Shape{loop.batch},
                     "{}: lengths of shape {} do not fit a batch of {}", recurrence_op,
                     lengths.shape(), loop.batch);
          lengths = packed_indices(recurrence_op, lengths, projected);
          require(lengths >= 0 && lengths <= loop.steps,
                  "recurrence: a length is below 0, or above the number of steps");
        }

        const TensorOptions wide = compute_options(projected);
        const Tensor states = empty(initial.shape().with_inserted(1, loop.steps + 1), wide);
        launch::copy(select(states, 1, loop.start()), initial);
        const bool linked =
            needs_grad(projected) || needs_grad(initial) || needs_grad(weight) || needs_grad(bias);
        const Tensor kept =
            linked ? empty({loop.steps, loop.batch, kept_per_unit * loop.width}, wide) : Tensor();
        const auto laid_out = [&](const Tensor& x) {
          return x.defined() ? launch::packed(launch::converted(x, wide.dtype)) : x;
        };
        run_forward(loop, laid_out(projected), weight, laid_out(bias), lengths, states, kept);
        record(states,
               {.name = recurrence_op,
                .inputs = {projected, initial, weight, bias},
                .saved = {states, kept, weight, lengths}},
               [loop](BackwardStep& step) { run_backward(step, loop); });
        return to(states, projected.dtype());
      });
}

}  // namespace weft
