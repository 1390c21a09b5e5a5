#include <weft/ops/create.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// An operand that the link did not save is not read either, so `first` stands in for it.
MapArgs map_args(const Shape& shape, Output output, const Tensor& first, const Tensor& second = {},
                 const Tensor& third = {}) {
  const StridedInput stand_in = launch::strided_input(first, shape);
  const auto operand = [&](const Tensor& x) {
    return x.defined() ? launch::strided_input(x, shape) : stand_in;
  };
  return {shape, first.dtype(), {stand_in, operand(second), operand(third)}, output};
}

Tensor unary(std::string_view name, UnaryOp op, const Tensor& x) {
  check_floating(name, {x});
  const Tensor y = empty(x.shape(), x.options());
  launch::on(y).elementwise.unary(op, map_args(y.shape(), {y.mutable_bytes()}, x));

  const Reads reads = gradient_reads(op);
  const Tensor saved = reads == Reads::Result ? y : saved_if(reads == Reads::Self, x);
  return record(y, {.name = name, .inputs = {x}, .saved = {saved}}, [op](BackwardStep& step) {
    const Tensor& dy = step.upstream();
    launch::on(dy).elementwise.unary_gradient(
        op, map_args(dy.shape(), step.output(0), dy, step.saved(0)));
  });
}

void binary_backward(BackwardStep& step, BinaryOp op, int input, Reads reads) {
  if (!step.wants(input)) return;
  const Tensor& dy = step.upstream();
  if (reads == Reads::Unchanged) return add_reduced(step, input, dy);

  const ElementwiseKernels& kernels = launch::on(dy).elementwise;
  const auto write_to = [&](Output output) {
    (input == 0 ? kernels.left_gradient : kernels.right_gradient)(
        op, map_args(dy.shape(), output, dy, step.saved(0), step.saved(1)));
  };
  if (step.shape(input) == dy.shape()) return write_to(step.output(input));
  const Tensor broadcast = empty(dy.shape(), dy.options());
  write_to({broadcast.mutable_bytes()});
  add_reduced(step, input, broadcast);
}

Tensor binary(std::string_view name, BinaryOp op, Reads left, Reads right, const Tensor& a,
              const Tensor& b) {
  check_floating(name, {a, b});
  const Tensor y = empty(broadcast_shapes(name, a.shape(), b.shape()), a.options());
  launch::on(y).elementwise.binary(op, map_args(y.shape(), {y.mutable_bytes()}, a, b));

  const auto is_read = [&](Reads by_left, Reads by_right) {
    return (a.requires_grad() && (left == by_left || left == Reads::Both)) ||
           (b.requires_grad() && (right == by_right || right == Reads::Both));
  };
  return record(y,
                {.name = name,
                 .inputs = {a, b},
                 .saved = {saved_if(is_read(Reads::Self, Reads::Other), a),
                           saved_if(is_read(Reads::Other, Reads::Self), b)}},
                [=](BackwardStep& step) {
                  binary_backward(step, op, 0, left);
                  binary_backward(step, op, 1, right);
                });
}

/// The number is not rounded to a 16-bit dtype first.
Tensor with_number(Tensor (*op)(const Tensor&, const Tensor&), const Tensor& x, double number,
                   bool number_first) {
  const Tensor wide = widened(x);
  const Tensor other = full({}, number, wide.options());
  return to(number_first ? op(other, wide) : op(wide, other), x.dtype());
}

}  // namespace

#define WEFT_DEFINE_UNARY(function, Formula, reads) \
  Tensor function(const Tensor& x) { return unary(#function, UnaryOp::Formula, x); }

#define WEFT_DEFINE_BINARY(function, Formula, left, right)                                  \
  Tensor function(const Tensor& a, const Tensor& b) {                                       \
    return binary(#function, BinaryOp::Formula, Reads::left, Reads::right, a, b);           \
  }                                                                                         \
  Tensor function(const Tensor& a, double b) { return with_number(function, a, b, false); } \
  Tensor function(double a, const Tensor& b) { return with_number(function, b, a, true); }

WEFT_UNARY_OPS(WEFT_DEFINE_UNARY)
WEFT_BINARY_OPS(WEFT_DEFINE_BINARY)

}  // namespace weft
