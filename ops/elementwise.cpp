#include <weft/ops/elementwise.h>
#include <weft/ops/map.h>

namespace weft {
namespace {

Tensor unary(std::string_view name, UnaryOp op, Numbers numbers, const Tensor& x) {
  return observed(name, {&x}, same_axes, [&] {
    const Tensor y = Map(name, numbers, Operand(x)).run(&ElementwiseKernels::unary, op);
    const Reads reads = gradient_reads(op);
    const Tensor saved = reads == Reads::Result ? y : saved_if(reads == Reads::Self, x);
    return record(y, {.name = name, .inputs = {x}, .saved = {saved}}, [op](BackwardStep& step) {
      Map("backward", Numbers::Real, {step.upstream(), saved_or(step.saved(0), 0)})
          .run_backward(step, 0, &ElementwiseKernels::unary_gradient, op);
    });
  });
}

/// `number` is the operand that was no tensor, if one was not.
void binary_backward(BackwardStep& step, BinaryOp op, int input, Reads reads, double number) {
  if (!step.wants(input)) return;
  if (reads == Reads::Unchanged) return add_reduced(step, input, step.upstream());
  Map("backward", Numbers::Real,
      {step.upstream(), saved_or(step.saved(0), number), saved_or(step.saved(1), number)})
      .run_backward(
          step, input,
          input == 0 ? &ElementwiseKernels::left_gradient : &ElementwiseKernels::right_gradient,
          op);
}

Tensor binary(std::string_view name, BinaryOp op, Numbers numbers, Reads left, Reads right,
              const Operand& a, const Operand& b) {
  if (op == BinaryOp::Pow && a.tensor != nullptr && b.tensor == nullptr && b.real == 2)
    return unary(name, UnaryOp::Square, b.is_integer ? numbers : Numbers::Real, *a.tensor);
  return observed(name, {a.tensor, b.tensor}, same_axes, [&] {
    Tensor y = Map(name, numbers, {a, b}).run(&ElementwiseKernels::binary, op);
    if (!grad_enabled()) return y;
    const Tensor& first = tensor_of(a);
    const Tensor& second = tensor_of(b);
    const auto is_read = [&](Reads by_left, Reads by_right) {
      return (first.requires_grad() && (left == by_left || left == Reads::Both)) ||
             (second.requires_grad() && (right == by_right || right == Reads::Both));
    };
    return record(
        y,
        {.name = name,
         .inputs = {first, second},
         .saved = {saved_if(is_read(Reads::Self, Reads::Other), first),
                   saved_if(is_read(Reads::Other, Reads::Self), second)}},
        [op, left, right, number = first.defined() ? b.real : a.real](BackwardStep& step) {
          binary_backward(step, op, 0, left, number);
          binary_backward(step, op, 1, right, number);
        });
  });
}

Tensor compare(std::string_view name, Comparison op, const Operand& a, const Operand& b) {
  return observed(name, {a.tensor, b.tensor}, same_axes, [&] {
    return Map(name, Numbers::Any, {a, b}).run(&ElementwiseKernels::compare, op, DType::Bool);
  });
}

}  // namespace

#define WEFT_DEFINE_UNARY(function, Formula, numbers, reads)        \
  Tensor function(const Tensor& x) {                                \
    return unary(#function, UnaryOp::Formula, Numbers::numbers, x); \
  }

#define WEFT_DEFINE_BINARY(function, Formula, numbers, left, right)                             \
  Tensor function(const Operand& a, const Operand& b) {                                         \
    return binary(#function, BinaryOp::Formula, Numbers::numbers, Reads::left, Reads::right, a, \
                  b);                                                                           \
  }

#define WEFT_DEFINE_COMPARISON(function, Formula, numbers) \
  Tensor function(const Operand& a, const Operand& b) {    \
    return compare(#function, Comparison::Formula, a, b);  \
  }

WEFT_UNARY_OPS(WEFT_DEFINE_UNARY)
WEFT_BINARY_OPS(WEFT_DEFINE_BINARY)
WEFT_COMPARISONS(WEFT_DEFINE_COMPARISON)

}  // namespace weft
