#include <weft/ops/laid_out.h>
#include <weft/ops/map.h>
#include <weft/ops/matmul.h>
#include <weft/ops/product.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// For two matrices, or two batches of them of one length.
Tensor matched_matmul(const Tensor& a, const Tensor& b) {
  const Tensor c = empty(a.shape().with(a.rank() - 1, b.size(-1)), a.options());
  multiply(Factor(a), Factor(b), {c.mutable_bytes()});
  return record(c,
                {.name = "matmul",
                 .inputs = {a, b},
                 .saved = {saved_if(b.requires_grad(), a), saved_if(a.requires_grad(), b)}},
                [](BackwardStep& step) {
                  const Factor dc(step.upstream());
                  if (step.wants(0))
                    multiply_wide(dc, Factor(step.saved(1)).transposed(), step.wide_output(0));
                  if (step.wants(1))
                    multiply_wide(Factor(step.saved(0)).transposed(), dc, step.wide_output(1));
                });
}

Shape batch_of(const Tensor& x) { return x.shape().without(x.rank() - 1).without(x.rank() - 2); }

Shape batch_of_matrices(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

std::optional<UnaryOp> as_unary(Activation activation) {
  switch (activation) {
    case Activation::Relu:
      return UnaryOp::Relu;
    case Activation::Gelu:
      return UnaryOp::Gelu;
    case Activation::GeluTanh:
      return UnaryOp::GeluTanh;
    case Activation::Silu:
      return UnaryOp::Silu;
    case Activation::Tanh:
      return UnaryOp::Tanh;
    case Activation::None:
      break;
  }
  return std::nullopt;
}

/// The gradient before the activation, written over the upstream one if nothing else holds that.
Tensor through_activation(UnaryOp op, const Tensor& dy, const Tensor& saved) {
  Tensor dz = dy.is_own_block() ? dy : empty(dy.shape(), dy.options());
  Map("backward", Numbers::Real, {dy, saved})
      .run_into({dz.mutable_bytes()}, &ElementwiseKernels::unary_gradient, op);
  return dz;
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  const auto rule = [&](int input, int axis) {
    const Tensor& own = input == 0 ? a : b;
    const int summed = input == 0 || own.rank() == 1 ? -1 : -2;
    if (axis == summed) return mixed_axis;
    return (input == 0 ? b : a).rank() == 1 && axis < summed ? axis + 1 : axis;
  };
  return observed("matmul", {&a, &b}, rule, [&] {
    check_floating("matmul", {a, b});
    WEFT_CHECK(a.rank() >= 1 && b.rank() >= 1 && a.size(-1) == b.size(b.rank() == 1 ? 0 : -2),
               "matmul: cannot multiply shapes {} and {}", a.shape(), b.shape());
    const int64_t k = a.size(-1);
    if (b.rank() == 1)
      return reshape(matmul(a, reshape(b, {k, 1})), a.shape().without(a.rank() - 1));
    if (a.rank() == 1)
      return reshape(matmul(reshape(a, {1, k}), b), b.shape().without(b.rank() - 2));
    if (a.rank() == 2 && b.rank() == 2) return matched_matmul(a, b);

    const int64_t m = a.size(-2);
    const int64_t n = b.size(-1);
    const Shape batch = broadcast_shapes("matmul", batch_of(a), batch_of(b));
    const auto flattened = [&](const Tensor& x, int64_t rows, int64_t columns) {
      return reshape(expand(x, batch_of_matrices(batch, rows, columns)),
                     {batch.numel(), rows, columns});
    };
    // With one matrix on the right, the whole batch is a single taller product.
    const Tensor c = b.rank() == 2 ? matched_matmul(reshape(a, {batch.numel() * m, k}), b)
                                   : matched_matmul(flattened(a, m, k), flattened(b, k, n));
    return reshape(c, batch_of_matrices(batch, m, n));
  });
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias, Activation activation) {
  return observed("linear", {&x, &weight, &bias}, rows_of_first, [&] {
    check_projection("linear", x, weight, bias);
    const std::optional<UnaryOp> op = as_unary(activation);
    const bool linked = needs_grad(x) || needs_grad(weight) || needs_grad(bias);
    if (const LaidOut* laid_out = LaidOut::of(weight); laid_out != nullptr && !linked)
      return laid_out->project(x, bias, op);

    const Tensor y = empty(x.shape().with(x.rank() - 1, weight.size(0)), x.options());
    const Tensor z = linked && op && gradient_reads(*op) == Reads::Self
                         ? empty(y.shape(), y.options())
                         : Tensor();

    const Factor rows = Factor::rows_of(x);
    const Factor columns = Factor(weight).transposed();
    const Tensor packed_bias = launch::packed(bias);
    MatmulArgs args = product_args(rows, columns, {y.mutable_bytes()});
    args.bias = launch::input(packed_bias);
    args.activation = op;
    args.before_activation = launch::output(z);
    launch::on(y).matmul.matmul(args);

    return record(y,
                  {.name = "linear",
                   .inputs = {x, weight, bias},
                   .saved = {saved_if(weight.requires_grad(), rows.tensor()),
                             saved_if(x.requires_grad(), weight),
                             z.defined() ? z : saved_if(op.has_value(), y)},
                   .parameters = {{"activation", activation}}},
                  [op](BackwardStep& step) {
                    const Tensor& dy = step.packed_upstream();
                    const Tensor dz = op ? through_activation(*op, dy, step.saved(2)) : dy;
                    backward_projection(Factor::rows_of(dz), step.saved(0), step.saved(1),
                                        {step.output(0), step.wide_output(1), step.wide_output(2)});
                  });
  });
}

}  // namespace weft
