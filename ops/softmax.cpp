#include <weft/ops/softmax.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// The kernels work on contiguous rows, so the class axis changes places with the last.
Tensor as_rows(const Tensor& x, int axis) { return launch::packed(transpose(detach(x), axis, -1)); }

Tensor normalize(std::string_view op, bool logarithmic, const Tensor& x, int axis) {
  check_floating(op, {x});
  axis = x.shape().resolve_axis(op, axis);
  const int64_t rows = x.shape().without(axis).numel();
  const int64_t classes = x.shape()[axis];
  const Tensor input = as_rows(x, axis);
  const Tensor y = empty(input.shape(), x.options());
  launch::on(y).softmax.forward(
      {y.dtype(), rows, classes, logarithmic, input.bytes(), y.mutable_bytes()});

  return record(transpose(y, axis, -1),
                {.name = op, .inputs = {x}, .saved = {y}, .parameters = {{"axis", axis}}},
                [=](BackwardStep& step) {
                  const Tensor dy = as_rows(step.upstream(), axis);
                  const auto write_to = [&](Output dx) {
                    launch::on(dy).softmax.backward({dy.dtype(), rows, classes, logarithmic,
                                                     step.saved(0).bytes(), dy.bytes(), dx});
                  };
                  if (axis == dy.rank() - 1) return write_to(step.output(0));
                  const Tensor dx = empty(dy.shape(), dy.options());
                  write_to({dx.mutable_bytes()});
                  step.add(0, transpose(dx, axis, -1));
                });
}

}  // namespace

Tensor softmax(const Tensor& x, int axis) { return normalize("softmax", false, x, axis); }
Tensor log_softmax(const Tensor& x, int axis) { return normalize("log_softmax", true, x, axis); }

}  // namespace weft
