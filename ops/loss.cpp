#include <weft/ops/elementwise.h>
#include <weft/ops/loss.h>
#include <weft/ops/product.h>
#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <array>

namespace weft {
namespace {

/// A loss's gold, flattened to rows, with each row's share of the result.
struct Targets {
  Tensor labels, weights;
  double smoothing;

  /// The weighted losses of the rows from `first` on, whose `logits` are given, into their places
  /// in `losses`, and their gradient into `dx` if that is defined.
  void evaluate(const Tensor& logits, int64_t first, const Tensor& losses, const Tensor& dx) const {
    const int64_t rows = logits.shape().numel(0, logits.rank() - 1);
    const int64_t offset = first * size_of(logits.dtype());
    launch::on(logits).softmax.cross_entropy({logits.dtype(), rows, logits.size(-1), smoothing,
                                              logits.bytes(), labels.data<int64_t>() + first,
                                              weights.bytes() + offset,
                                              losses.mutable_bytes() + offset, launch::output(dx)});
  }
};

Targets make_targets(const char* op, const Tensor& indices, int64_t classes, const Tensor& like,
                     const LossOptions& options) {
  WEFT_CHECK(options.smoothing >= 0 && options.smoothing <= 1,
             "{}: smoothing must be from 0 to 1, not {}", op, options.smoothing);
  Targets targets{packed_indices(op, indices, like), empty(indices.shape(), like.options()),
                  options.smoothing};
  launch::on(like).softmax.row_weights({op, like.dtype(), indices.numel(), classes,
                                        options.ignore_index, options.reduction == Reduction::Mean,
                                        targets.labels.data<int64_t>(),
                                        targets.weights.mutable_bytes()});
  return targets;
}

void check_gold_shape(std::string_view op, const Gold& gold, const Shape& logits, int axis) {
  WEFT_CHECK(gold.indices().shape() == logits.without(axis),
             "{}: logits of shape {} with classes on axis {} need labels of shape {}, not {}", op,
             logits, axis, logits.without(axis), gold.indices().shape());
}

/// The weights already hold a mean's divisor.
Tensor reduced(const Tensor& losses, const LossOptions& options) {
  return options.reduction == Reduction::None ? losses : sum(losses);
}

/// Finishes a gradient that the forward pass computed, with one factor for all of it or one a row.
Tensor scaled(Tensor gradient, const Tensor& factors) {
  if (const int64_t rows = factors.numel(); rows > 0) {
    launch::on(gradient).softmax.scale_rows({gradient.dtype(), rows, gradient.numel() / rows,
                                             factors.bytes(), gradient.mutable_bytes()});
  }
  return gradient;
}

/// A NaN in a padding row would reach the weight's gradient, since 0 times NaN is NaN.
Tensor without_padding(const Tensor& x, const Targets& targets) {
  Tensor y = empty(x.shape(), x.options());
  launch::on(x).softmax.clear_padding({x.dtype(), targets.weights.numel(), x.size(-1),
                                       targets.weights.bytes(), launch::packed(x).bytes(),
                                       y.mutable_bytes()});
  return y;
}

/// x, weight and bias; or their gradients.
using Projection = std::array<Tensor, 3>;

/// Projects a chunk of rows at a time. Each chunk's logits turn into their own gradient, which
/// flows on into the projection's at once. Returns the gradients that `wanted` asks for.
Projection project_in_chunks(const Projection& inputs, std::array<bool, 3> wanted,
                             const Targets& targets, const Tensor& losses) {
  const auto& [x, weight, bias] = inputs;
  Projection gradients;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (wanted[i]) gradients[i] = empty(inputs[i].shape(), x.options());
  }
  const bool any_wanted = std::ranges::any_of(wanted, std::identity{});
  const Factor all_rows = Factor::rows_of(wanted[1] ? without_padding(x, targets) : x);
  const Factor columns = Factor(weight).transposed();
  const Tensor packed_bias = launch::packed(bias);

  const int64_t count = losses.numel();
  const int64_t classes = weight.size(0);
  const int64_t most = launch::on(x).softmax.logit_rows(classes, x.dtype());
  const int64_t chunks = std::max<int64_t>(1, (count + most - 1) / most);
  const Tensor buffer = empty({(count + chunks - 1) / chunks, classes}, x.options());
  for (int64_t chunk = 0; chunk < chunks; ++chunk) {
    const int64_t begin = count * chunk / chunks;
    const int64_t end = count * (chunk + 1) / chunks;
    const Factor rows = all_rows.slice_rows(begin, end);
    const Tensor logits = slice(buffer, 0, 0, end - begin);
    MatmulArgs args = product_args(rows, columns, {logits.mutable_bytes()});
    args.bias = launch::input(packed_bias);
    launch::on(x).matmul.matmul(args);
    targets.evaluate(logits, begin, losses, any_wanted ? logits : Tensor());

    const auto& [dx, dweight, dbias] = gradients;
    const int64_t dx_offset = begin * x.size(-1) * size_of(x.dtype());
    backward_projection(Factor(logits), rows.tensor(), columns.transposed().tensor(),
                        {{dx.defined() ? dx.mutable_bytes() + dx_offset : nullptr},
                         {launch::output(dweight), chunk > 0},
                         {launch::output(dbias), chunk > 0}});
  }
  return gradients;
}

/// With a loss for each row, the weight's gradient depends on what each row gets from upstream,
/// so backward has to project again.
void backward_unreduced(BackwardStep& step, double smoothing) {
  const Targets targets{step.saved(3), step.saved(4) * step.upstream(), smoothing};
  Projection gradients = project_in_chunks(
      {step.saved(0), step.saved(1), step.saved(2)}, {step.wants(0), step.wants(1), step.wants(2)},
      targets, empty(step.upstream().shape(), step.upstream().options()));
  for (int input = 0; input < 3; ++input) step.add(input, std::move(gradients[input]));
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Gold& gold, const LossOptions& options) {
  constexpr const char* op = "cross_entropy";
  check_floating(op, {logits});
  const int axis = logits.shape().resolve_axis(op, options.axis);
  check_gold_shape(op, gold, logits.shape(), axis);
  const Tensor x = move_axis_last(logits, axis);

  const Targets targets = make_targets(op, gold.indices(), x.size(-1), x, options);
  const Tensor losses = empty(gold.indices().shape(), x.options());
  const Tensor dx = needs_grad(x) ? empty(x.shape(), x.options()) : Tensor();
  targets.evaluate(launch::packed(x), 0, losses, dx);
  return record(
      reduced(losses, options),
      {.name = op, .inputs = {x}, .saved = {dx}, .parameters = {{"smoothing", options.smoothing}}},
      [](BackwardStep& step) {
        step.add(0, scaled(std::move(step.saved(0)), step.packed_upstream()));
      });
}

Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Tensor& bias,
                            const Gold& gold, const LossOptions& options) {
  constexpr const char* op = "linear_cross_entropy";
  check_projection(op, x, weight, bias);
  const int last = x.rank() - 1;
  const Shape logits = x.shape().with(last, weight.size(0));
  WEFT_CHECK(logits.resolve_axis(op, options.axis) == last,
             "{}: the classes are the last axis of {}, not axis {}", op, logits, options.axis);
  check_gold_shape(op, gold, logits, last);

  const double smoothing = options.smoothing;
  const Targets targets = make_targets(op, gold.indices(), weight.size(0), x, options);
  const Tensor losses = empty(gold.indices().shape(), x.options());
  if (options.reduction == Reduction::None) {
    project_in_chunks({x, weight, bias}, {}, targets, losses);
    return record(losses,
                  {.name = op,
                   .inputs = {x, weight, bias},
                   .saved = {x, weight, bias, targets.labels, targets.weights},
                   .parameters = {{"smoothing", smoothing}}},
                  [smoothing](BackwardStep& step) { backward_unreduced(step, smoothing); });
  }
  const auto [dx, dweight, dbias] = project_in_chunks(
      {x, weight, bias}, {needs_grad(x), needs_grad(weight), needs_grad(bias)}, targets, losses);
  return record(sum(losses),
                {.name = op,
                 .inputs = {x, weight, bias},
                 .saved = {dx, dweight, dbias},
                 .parameters = {{"smoothing", smoothing}}},
                [](BackwardStep& step) {
                  for (int input = 0; input < 3; ++input) {
                    if (!step.wants(input)) continue;
                    step.add(input, scaled(std::move(step.saved(input)), step.upstream()));
                  }
                });
}

Tensor linear_cross_entropy(const Tensor& x, const Tensor& weight, const Gold& gold,
                            const LossOptions& options) {
  return linear_cross_entropy(x, weight, Tensor(), gold, options);
}

}  // namespace weft
