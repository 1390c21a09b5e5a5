#include <weft/ops/destination.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/reduce.h>
#include <weft/ops/softmax.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

void launch_backward(bool logarithmic, const RowLayout& layout, const Tensor& y, const Tensor& dy,
                     Output dx) {
  launch::on(y).softmax.backward(
      {y.dtype(), layout, logarithmic, launch::packed(y).bytes(), launch::packed(dy).bytes(), dx});
}

void normalize(std::string_view op, Normalization kind, Tensor& result, const Tensor& x,
               Axis axis) {
  observed(op, {&x}, along(x, axis), [&] {
    check_floating(op, {x});
    const RowLayout layout = ClassAxes(op, x.shape(), axis).layout;
    const Tensor input = launch::packed(x);
    Destination destination(op, result, x.shape(), x);
    destination.write(x.dtype(), [&](void* y) {
      launch::on(x).softmax.forward({x.dtype(), layout, kind, input.bytes(), y});
    });
    const Tensor& y = destination.tensor();
    if (kind != Normalization::Hardmax) {
      const bool logarithmic = kind == Normalization::LogSoftmax;
      y.set_softmax_note({logarithmic, layout.classes, layout.inner});
      record(y,
             {.name = op,
              .inputs = {destination.input()},
              .saved = {y},
              .parameters = {{"axis", axis.index},
                             {"classes", layout.classes},
                             {"inner", layout.inner}}},
             [=](BackwardStep& step) {
               launch_backward(logarithmic, layout, step.saved(0), step.upstream(), step.output(0));
             });
    }
    return result = y;
  });
}

Tensor normalized(std::string_view op, Normalization kind, const Tensor& x, Axis axis) {
  Tensor result;
  normalize(op, kind, result, x, axis);
  return result;
}

/// For the ops whose results no loss fuses with, and which can therefore follow x's layout.
/// `function` must keep the axis unless it is given `x` itself.
Tensor over_classes(std::string_view op, const Tensor& x, Axis axis, bool keepdim,
                    const std::function<Tensor(const Tensor&, Axis)>& function) {
  if (!x.defined() || x.is_contiguous() || axis.to_the_end) return function(x, axis);
  return observed(op, {&x}, along(x, axis, keepdim), [&] {
    const Tensor y = as_it_lies(x, x.shape().resolve_axis(op, axis.index), function);
    return !keepdim && y.rank() == x.rank() ? squeeze(y, axis.index) : y;
  });
}

/// The gradients of a *_backward op's own inputs.
void backward_of_backward(BackwardStep& step, bool logarithmic, const RowLayout& layout) {
  const auto as_rows = [&](const Tensor& x) {
    return reshape(widened(x), {layout.outer, layout.classes, layout.inner});
  };
  const auto row_sum = [](const Tensor& x) { return sum(x, 1, true); };
  const Tensor y = as_rows(step.saved(0));
  const Tensor dy = as_rows(step.saved(1));
  const Tensor u = as_rows(step.upstream());
  const Tensor up = u * (logarithmic ? exp(y) : y);
  step.add(0,
           reshape(logarithmic ? -up * row_sum(dy) : u * (dy - row_sum(dy * y)) - dy * row_sum(up),
                   step.shape(0)));
  step.add(1, reshape(logarithmic ? u - row_sum(up) : up - y * row_sum(up), step.shape(1)));
}

Tensor backward_op(std::string_view op, bool logarithmic, const Tensor& y, const Tensor& dy,
                   Axis axis) {
  return observed(op, {&y, &dy}, along(y, axis), [&] {
    check_floating(op, {y, dy});
    WEFT_CHECK(y.shape() == dy.shape(), "{}: the result has shape {}, but its gradient {}", op,
               y.shape(), dy.shape());
    const RowLayout layout = ClassAxes(op, y.shape(), axis).layout;
    const Tensor dx = empty(y.shape(), y.options());
    launch_backward(logarithmic, layout, y, dy, {dx.mutable_bytes()});
    return record(
        dx, {.name = op, .inputs = {y, dy}, .saved = {y, dy}, .parameters = {{"axis", axis.index}}},
        [=](BackwardStep& step) { backward_of_backward(step, logarithmic, layout); });
  });
}

}  // namespace

Tensor softmax(const Tensor& x, Axis axis) {
  return normalized("softmax", Normalization::Softmax, x, axis);
}
Tensor log_softmax(const Tensor& x, Axis axis) {
  return normalized("log_softmax", Normalization::LogSoftmax, x, axis);
}
Tensor hardmax(const Tensor& x, Axis axis) {
  return over_classes("hardmax", x, axis, true, [](const Tensor& input, Axis own) {
    return normalized("hardmax", Normalization::Hardmax, input, own);
  });
}

void softmax_into(Tensor& result, const Tensor& x, Axis axis) {
  normalize("softmax", Normalization::Softmax, result, x, axis);
}
void log_softmax_into(Tensor& result, const Tensor& x, Axis axis) {
  normalize("log_softmax", Normalization::LogSoftmax, result, x, axis);
}
void hardmax_into(Tensor& result, const Tensor& x, Axis axis) {
  normalize("hardmax", Normalization::Hardmax, result, x, axis);
}

Tensor logsumexp(const Tensor& x, Axis axis, bool keepdim) {
  return over_classes("logsumexp", x, axis, keepdim, [&](const Tensor& input, Axis own) {
    Tensor result;
    logsumexp_into(result, input, own, keepdim || !input.is(x));
    return result;
  });
}

void logsumexp_into(Tensor& result, const Tensor& x, Axis axis, bool keepdim) {
  constexpr std::string_view op = "logsumexp";
  observed(op, {&x}, along(x, axis, keepdim), [&] {
    check_floating(op, {x});
    const ClassAxes axes(op, x.shape(), axis);
    Destination destination(op, result, keepdim ? axes.kept : axes.rows, x);
    // Backward reads x, so that must survive the write.
    const Tensor input = destination.overlaps_input() ? launch::clone(x) : launch::packed(x);
    destination.write(compute_dtype(x.dtype()), [&](void* y) {
      launch::on(x).softmax.forward(
          {x.dtype(), axes.layout, Normalization::LogSumExp, input.bytes(), y});
    });
    return result = record(destination.tensor(),
                           {.name = op,
                            .inputs = {destination.input()},
                            .saved = {input},
                            .parameters = {{"axis", axis.index}}},
                           [axis, kept = axes.kept](BackwardStep& step) {
                             step.add(0, softmax(widened(step.saved(0)), axis) *
                                             reshape(widened(step.upstream()), kept));
                           });
  });
}

Tensor softmax_backward(const Tensor& y, const Tensor& dy, Axis axis) {
  return backward_op("softmax_backward", false, y, dy, axis);
}
Tensor log_softmax_backward(const Tensor& y, const Tensor& dy, Axis axis) {
  return backward_op("log_softmax_backward", true, y, dy, axis);
}

}  // namespace weft
