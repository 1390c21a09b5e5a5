#include <weft/core/rounding.h>
#include <weft/ops/create.h>
#include <weft/ops/criterion.h>
#include <weft/ops/index.h>
#include <weft/ops/join.h>
#include <weft/ops/loss.h>
#include <weft/ops/product.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <array>

namespace weft {
namespace {

constexpr const char* linear_loss_op = "linear_cross_entropy";

/// x, weight, bias and dense gold; or their gradients.
constexpr int input_count = 4;
using Inputs = std::array<Tensor, input_count>;
using Wanted = std::array<bool, input_count>;

/// A NaN in a padding row would reach the weight's gradient, since 0 times NaN is NaN.
Tensor without_padding(const Tensor& x, const Tensor& shares) {
  Tensor y = empty(x.shape(), x.options());
  launch::on(x).gold.clear_padding({x.dtype(), shares.numel(), x.size(-1), shares.bytes(),
                                    launch::packed(x).bytes(), y.mutable_bytes()});
  return y;
}

Output from_row(const Tensor& gradient, int64_t row) {
  if (!gradient.defined()) return {};
  return {gradient.mutable_bytes() + row * gradient.size(-1) * size_of(gradient.dtype())};
}

/// A weight or bias with zeros for the classes that it lacks.
Tensor with_classes(const Tensor& x, int64_t count) {
  if (!x.defined() || x.size(0) == count) return x;
  return concat({detach(x), zeros(x.shape().with(0, count - x.size(0)), x.options())}, 0);
}

/// Projects a chunk of rows at a time. Each chunk's logits turn into their own gradient, which
/// flows on into the projection's at once.
Inputs project_in_chunks(const Inputs& given, const Wanted& wanted, const Criterion& criterion,
                         const Tensor& losses) {
  const int64_t count = criterion.layout().outer;
  const int64_t classes = criterion.layout().classes;
  const LogitChunks best = launch::on(given[0]).loss.logit_chunks(classes, given[0].dtype());
  // The loss passes the added classes by, so their logits stay 0 and serve as their gradient too.
  constexpr int64_t side_that_repays_a_copy = 128;
  const bool pads = !given[3].defined() && std::min(count, classes) >= side_that_repays_a_copy;
  const int64_t width = pads ? best.width : classes;
  const Inputs inputs{given[0], with_classes(given[1], width), with_classes(given[2], width),
                      given[3]};

  const auto& [x, weight, bias, gold] = inputs;
  Inputs gradients;
  for (int i = 0; i < input_count; ++i) {
    if (!wanted[i]) continue;
    const bool is_summed = i == 1 || i == 2;
    gradients[i] =
        empty(inputs[i].shape(), is_summed ? compute_options(inputs[i]) : inputs[i].options());
  }
  auto& [dx, dweight, dbias, dgold] = gradients;
  const bool needs_dlogits = dx.defined() || dweight.defined() || dbias.defined();
  const Factor all_rows = Factor::rows_of(dweight.defined() || (needs_dlogits && width > classes)
                                              ? without_padding(x, criterion.shares())
                                              : x);
  const Factor columns = Factor(weight).transposed();
  const Tensor packed_bias = launch::packed(bias);

  const int64_t chunks = std::max<int64_t>(1, ceil_div(count, best.rows));
  const Tensor buffer = empty({ceil_div(count, chunks), width}, x.options());
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    const int64_t begin = count * chunk / chunks;
    const int64_t end = count * (chunk + 1) / chunks;
    const Factor rows = all_rows.slice_rows(begin, end);
    const Tensor logits = slice(buffer, 0, 0, end - begin);
    MatmulArgs args = product_args(rows, columns, {logits.mutable_bytes()});
    args.bias = launch::input(packed_bias);
    launch::on(x).matmul.matmul(args);

    if (dgold.defined())
      criterion.evaluate(logits, {}, GradientOf::Gold, from_row(dgold, begin), begin);
    criterion.evaluate(slice(logits, 1, 0, classes), losses, GradientOf::Logits,
                       {needs_dlogits ? logits.mutable_bytes() : nullptr}, begin);
    backward_projection(Factor(logits), rows.tensor(), columns.transposed().tensor(),
                        {from_row(dx, begin),
                         {launch::output(dweight), chunk > 0},
                         {launch::output(dbias), chunk > 0}});
  }
  for (Tensor* summed : {&dweight, &dbias}) {
    if (summed->defined() && width > classes) *summed = slice(*summed, 0, 0, classes);
  }
  return gradients;
}

/// Computes the gradients now. Backward only applies its factor.
Tensor with_gradients(const Inputs& inputs, const Criterion& criterion, double smoothing) {
  const auto& [x, weight, bias, gold] = inputs;
  const Tensor losses = criterion.empty_losses();
  const Inputs gradients = project_in_chunks(
      inputs, {needs_grad(x), needs_grad(weight), needs_grad(bias), false}, criterion, losses);
  return record(criterion.reduce(losses),
                {.name = linear_loss_op,
                 .inputs = {x, weight, bias},
                 .saved = {gradients[0], gradients[1], gradients[2]},
                 .parameters = {{"smoothing", smoothing}}},
                [](BackwardStep& step) {
                  for (int input = 0; input < 3; ++input) {
                    if (step.wants(input))
                      step.add(input, scaled(std::move(step.saved(input)), step.upstream()));
                  }
                });
}

/// Projects again in backward: for when each row has an upstream gradient of its own, or the gold
/// needs one.
Tensor with_second_pass(const Inputs& inputs, Criterion criterion, double smoothing) {
  const auto& [x, weight, bias, gold] = inputs;
  const Tensor losses = criterion.empty_losses();
  project_in_chunks(inputs, {}, criterion, losses);
  const Tensor loss = criterion.reduce(losses);
  const std::vector<Tensor> saved =
      criterion.save({x, weight, bias, saved_if(gold.requires_grad(), loss)});
  return record(loss,
                {.name = linear_loss_op,
                 .inputs = {x, weight, bias, gold},
                 .saved = saved,
                 .parameters = {{"smoothing", smoothing}}},
                [criterion](BackwardStep& step) {
                  const Criterion whole = criterion.restored(step);
                  const auto own = [&](int index) {
                    return step.saved(Criterion::saved_count + index);
                  };
                  Inputs gradients = project_in_chunks(
                      {own(0), own(1), own(2), whole.dense_gold()},
                      {step.wants(0), step.wants(1), step.wants(2), step.wants(3)}, whole, {});
                  for (int input = 0; input < input_count; ++input)
                    step.add(input, std::move(gradients[input]));
                  whole.add_divisor_gradient(step, 3, own(3));
                });
}

/// `x`, or just its rows that count if the criterion has dropped the others.
Tensor rows_that_count(const Tensor& x, Criterion& criterion) {
  const int64_t count = criterion.layout().outer;
  const int64_t classes = criterion.layout().classes;
  if (classes == 0 || !launch::on(x).loss.logit_chunks(classes, x.dtype()).skips_padding) return x;
  // Gathering a row, and scattering its gradient, takes as long as projecting it to so many
  // classes.
  constexpr int64_t classes_per_gather = 64;
  const Tensor rows = criterion.drop_padding(1 + count * classes_per_gather / classes);
  return rows.defined() ? index_select(reshape(x, {count, x.size(-1)}), 0, rows) : x;
}

Tensor projected_loss(const Tensor& x, const Tensor& weight, const Tensor& bias, const Gold& gold,
                      const LossOptions& options) {
  check_projection(linear_loss_op, x, weight, bias);
  const int last = x.rank() - 1;
  const Shape logits = x.shape().with(last, weight.size(0));
  WEFT_CHECK(logits.resolve_axis(linear_loss_op, options.axis.index) == last,
             "{}: the classes are the last axis of {}, not axis {}", linear_loss_op, logits,
             options.axis.index);
  Criterion criterion(linear_loss_op, Loss::CrossEntropy, Scores::Logits, logits, x.options(), gold,
                      options);
  // In f16 the logits' gradient would underflow before a scaled loss could lift it.
  const auto ranged = [&](const Tensor& t) { return x.dtype() == DType::F16 ? widened(t) : t; };
  const Inputs inputs = {ranged(rows_that_count(x, criterion)), ranged(weight), ranged(bias),
                         criterion.dense_gold()};
  if (criterion.reduction() == Reduction::None || needs_grad(inputs[3])) {
    return with_second_pass(inputs, std::move(criterion), options.smoothing);
  }
  return with_gradients(inputs, criterion, options.smoothing);
}

}  // namespace

Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias,
                            const Gold& gold, const LossOptions& options) {
  return observed_loss(
      linear_loss_op, x, gold, options,
      [&] { return projected_loss(x, weight, bias, gold, options); }, &weight, &bias);
}

Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Gold& gold,
                            const LossOptions& options) {
  return linear_cross_entropy(x, weight, Tensor(), gold, options);
}

}  // namespace weft
