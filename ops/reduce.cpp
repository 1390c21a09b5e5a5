#include <weft/ops/choice.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/fold.h>
#include <weft/ops/order.h>
#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

void fold_backward(BackwardStep& step, Fold fold, const Shape& kept) {
  const Tensor dy = reshape(step.upstream(), kept);
  if (fold == Fold::Sum) return step.add(0, expand(dy, step.shape(0)));
  const Tensor x = widened(step.saved(0));
  if (fold == Fold::SumOfSquares) return step.add(0, x * (dy * 2));
  const Tensor wins = to(x == reshape(step.saved(1), kept) || isnan(x), dy.dtype());
  const Tensor winners = empty(kept, dy.options());
  fold_to({winners.mutable_bytes()}, kept, wins);
  step.add(0, wins * (dy / winners));
}

/// In the compute dtype, or in f64 for integers.
Tensor wide_fold(std::string_view op, Fold fold, const Tensor& given, const Axes& axes,
                 bool keepdim) {
  const Tensor x = is_floating(given.dtype()) ? given : to(given, DType::F64);
  const Shape kept = axes.reduce(op, x.shape(), true);
  const Tensor y = empty(axes.reduce(op, x.shape(), keepdim), compute_options(x));
  fold_to({y.mutable_bytes()}, kept, x, fold);
  const bool chooses = fold == Fold::Max || fold == Fold::Min;
  return record(
      y,
      {.name = op, .inputs = {x}, .saved = {saved_if(fold != Fold::Sum, x), saved_if(chooses, y)}},
      [fold, kept](BackwardStep& step) { fold_backward(step, fold, kept); });
}

/// How many elements go into each result.
double count_of(std::string_view op, const Tensor& x, const Axes& axes) {
  const unsigned mask = axes.mask(op, x.shape());
  int64_t count = 1;
  for (int axis = 0; axis < x.rank(); ++axis)
    count *= (mask >> axis) % 2 == 1 ? x.shape()[axis] : 1;
  return static_cast<double>(count);
}

Tensor wide_mean(std::string_view op, const Tensor& x, const Axes& axes, bool keepdim) {
  return wide_fold(op, Fold::Sum, x, axes, keepdim) / count_of(op, x, axes);
}

Tensor extreme(std::string_view op, Fold fold, const Tensor& x, const Axes& axes, bool keepdim) {
  return observed(op, {&x}, along(x, axes, keepdim), [&] {
    WEFT_CHECK(count_of(op, x, axes) > 0, "{}: it would be over an empty axis of shape {}", op,
               x.shape());
    if (x.dtype() != DType::I64) return to(wide_fold(op, fold, x, axes, keepdim), x.dtype());
    const Tensor rows = reduced_last(op, x, axes);  // f64 could not hold them
    return reshape(topk(rows, 1, 1, fold == Fold::Max).values, axes.reduce(op, x.shape(), keepdim));
  });
}

Tensor wide_norm(const Tensor& x, const NormOptions& options) {
  const auto& [p, axes, keepdim] = options;
  if (p == 1) return wide_fold("norm", Fold::Sum, abs(x), axes, keepdim);
  if (std::isinf(p)) return extreme("norm", Fold::Max, abs(x), axes, keepdim);
  Tensor total;
  if (p == 2) {
    total = wide_fold("norm", Fold::SumOfSquares, x, axes, keepdim);
  } else {
    const Tensor size = abs(widened(x));
    total =
        wide_fold("norm", Fold::Sum, pow(needs_grad(x) ? masked_fill(size, size == 0, 0) : size, p),
                  axes, keepdim);
  }
  // Filling zeros with themselves stops the infinite slope there from going back.
  if (needs_grad(total)) total = masked_fill(total, total == 0, 0);
  return p == 2 ? sqrt(total) : pow(total, 1 / p);
}

/// Scans `x` as it lies in memory, and lays the result out alike.
Tensor scanned(const Tensor& x, int axis, bool reversed) {
  const Shape order = memory_order(x.shape(), x.strides());
  const Tensor input = launch::packed(launch::permuted(x, order));
  const int place = static_cast<int>(std::ranges::find(order, axis) - order.begin());
  Tensor y = launch::empty_in_order(x.shape(), order, x.options());
  const Shape& sizes = input.shape();
  launch::on(x).reduce.cumsum({x.dtype(), sizes.numel(0, place), sizes[place],
                               sizes.numel(place + 1), reversed, input.bytes(), y.mutable_bytes()});
  return y;
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, bool keepdim) {
  return observed("sum", {&x}, along(x, axes, keepdim), [&] {
    if (is_integer(x.dtype()) && x.numel() > 0) {  // f64 could not hold the sum
      const Tensor running = cumsum(reduced_last("sum", x, axes), 1);
      return reshape(clone(select(running, 1, -1)), axes.reduce("sum", x.shape(), keepdim));
    }
    return to(wide_fold("sum", Fold::Sum, x, axes, keepdim),
              is_floating(x.dtype()) ? x.dtype() : DType::I64);
  });
}

Tensor mean(const Tensor& x, const Axes& axes, bool keepdim) {
  return observed("mean", {&x}, along(x, axes, keepdim), [&] {
    return to(wide_mean("mean", x, axes, keepdim), is_floating(x.dtype()) ? x.dtype() : DType::F32);
  });
}

Tensor max(const Tensor& x, const Axes& axes, bool keepdim) {
  return extreme("max", Fold::Max, x, axes, keepdim);
}
Tensor min(const Tensor& x, const Axes& axes, bool keepdim) {
  return extreme("min", Fold::Min, x, axes, keepdim);
}

Tensor variance(const Tensor& x, const Axes& axes, const VarianceOptions& options) {
  constexpr std::string_view op = "variance";
  return observed(op, {&x}, along(x, axes, options.keepdim), [&] {
    check_floating(op, {x});
    // The mean is where the sum of squares is least, so no gradient goes through it.
    const Tensor centred = widened(x) - wide_mean(op, detach(x), axes, true);
    const double divisor = std::max(count_of(op, x, axes) - options.correction, 0.0);
    return to(wide_fold(op, Fold::SumOfSquares, centred, axes, options.keepdim) / divisor,
              x.dtype());
  });
}

Tensor norm(const Tensor& x, const NormOptions& options) {
  return observed("norm", {&x}, along(x, options.axes, options.keepdim), [&] {
    check_floating("norm", {x});
    WEFT_CHECK(options.p > 0, "norm: p must be above 0, not {}", options.p);
    return to(wide_norm(x, options), x.dtype());
  });
}

Tensor cumsum(const Tensor& x, int axis) {
  return observed("cumsum", {&x}, along(x, axis), [&] {
    const int resolved = x.shape().resolve_axis("cumsum", axis);
    const Tensor numbers = as_number(x);
    const Tensor y = record(
        scanned(numbers, resolved, false),
        {.name = "cumsum", .inputs = {numbers}, .parameters = {{"axis", resolved}}},
        [resolved](BackwardStep& step) { step.add(0, scanned(step.upstream(), resolved, true)); });
    return is_floating(x.dtype()) ? to(y, x.dtype()) : y;
  });
}

}  // namespace weft
