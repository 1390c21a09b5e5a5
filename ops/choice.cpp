#include <weft/ops/choice.h>
#include <weft/ops/map.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

constexpr auto ternary = &ElementwiseKernels::ternary;

void pass_where(BackwardStep& step, int input, const Tensor& mask, Operand if_true,
                Operand if_false) {
  if (step.wants(input))
    Map("backward", Numbers::Real, {mask, if_true, if_false})
        .run_backward(step, input, ternary, TernaryOp::Where);
}

Tensor choose(std::string_view op, const Tensor& mask, const Operand& a, const Operand& b,
              std::optional<DType> dtype) {
  WEFT_CHECK(mask.dtype() == DType::Bool,
             "{}: the mask must be bool, not {}; make one by comparing", op, mask.dtype());
  return record(Map(op, Numbers::Any, {mask, a, b}).run(ternary, TernaryOp::Where, dtype),
                {.name = op, .inputs = {tensor_of(a), tensor_of(b)}, .saved = {mask}},
                [](BackwardStep& step) {
                  pass_where(step, 0, step.saved(0), step.upstream(), 0);
                  pass_where(step, 1, step.saved(0), 0, step.upstream());
                });
}

/// Keeps the diagonals from `first` to `last`.
Tensor band(std::string_view op, const Tensor& x, int64_t first, int64_t last) {
  return observed(op, {&x}, along(x, {-2, -1}), [&] {
    WEFT_CHECK(x.rank() >= 2, "{}: needs at least two axes, not shape {}", op, x.shape());
    const int64_t rows = x.size(-2);
    const int64_t columns = x.size(-1);
    const int64_t beyond = rows + columns;
    first = std::clamp(first, -beyond, beyond);
    last = std::clamp(last, -beyond, beyond);
    if (x.strides()[x.rank() - 1] > x.strides()[x.rank() - 2] && rows > 1 && columns > 1)
      return transpose(band(op, transpose(x), -last, -first));
    const Tensor matrices = reshape(detach(x), {x.shape().numel(0, x.rank() - 2), rows, columns});
    const Tensor y = empty(x.shape(), x.options());
    launch::on(x).layout.band({x.dtype(), matrices.size(0), rows, columns, first, last,
                               launch::strided_input(matrices), y.mutable_bytes()});
    return record(y, {.name = op, .inputs = {x}},
                  [=](BackwardStep& step) { step.add(0, band(op, step.upstream(), first, last)); });
  });
}

bool is_bool(const Operand& x) { return x.tensor != nullptr && x.tensor->dtype() == DType::Bool; }

}  // namespace

Tensor where(const Tensor& mask, Operand a, Operand b) {
  return observed("where", {&mask, a.tensor, b.tensor}, same_axes, [&] {
    return choose("where", mask, a, b,
                  is_bool(a) && is_bool(b) ? std::optional(DType::Bool) : std::nullopt);
  });
}

Tensor masked_fill(const Tensor& x, const Tensor& mask, Operand value) {
  constexpr std::string_view op = "masked_fill";
  return observed(op, {&x, &mask, value.tensor}, same_axes, [&] {
    for (const Tensor* other : {&mask, value.tensor}) {
      WEFT_CHECK(other == nullptr || broadcasts_to(other->shape(), x.shape()),
                 "{}: shape {} does not broadcast to {}", op, other->shape(), x.shape());
    }
    if (!is_floating(x.dtype()) && !value.is_integer) {
      const bool is_whole = value.tensor != nullptr ? !is_floating(value.tensor->dtype())
                                                    : std::abs(value.real) < 0x1p63 &&
                                                          value.real == std::floor(value.real);
      WEFT_CHECK(is_whole, "{}: a tensor of {} takes only whole numbers", op, x.dtype());
      if (value.tensor == nullptr) value = static_cast<int64_t>(value.real);
    }
    return choose(op, mask, value, x, x.dtype());
  });
}

Tensor clamp(const Tensor& x, Operand low, Operand high) {
  return observed("clamp", {&x, low.tensor, high.tensor}, same_axes, [&] {
    WEFT_CHECK(!needs_grad(tensor_of(low)) && !needs_grad(tensor_of(high)),
               "clamp: the bounds cannot get a gradient; use maximum and minimum");
    const Tensor y = Map("clamp", Numbers::Any, {x, low, high}).run(ternary, TernaryOp::Clamp);
    return record(y, {.name = "clamp", .inputs = {x}, .saved = {x, y}}, [](BackwardStep& step) {
      Map("backward", Numbers::Real, {step.saved(0), step.saved(1), step.upstream()})
          .run_backward(step, 0, ternary, TernaryOp::WhereEqual);
    });
  });
}

Tensor tril(const Tensor& x, int64_t diagonal) { return band("tril", x, INT64_MIN, diagonal); }
Tensor triu(const Tensor& x, int64_t diagonal) { return band("triu", x, diagonal, INT64_MAX); }

}  // namespace weft
