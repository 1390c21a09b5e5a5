#include <weft/ops/create.h>
#include <weft/ops/norm.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double epsilon) {
  check_floating("layer_norm", {x, weight}, {bias});
  const int last = x.shape().resolve_axis("layer_norm", -1);
  const int64_t rows = x.shape().numel(0, last);
  const int64_t width = x.shape()[last];
  const Tensor input = launch::packed(x);
  const Tensor scale = launch::packed(weight);
  const Tensor shift = bias.defined() ? launch::packed(bias) : zeros({width}, x.options());
  WEFT_CHECK(
      scale.shape() == Shape{width} && shift.shape() == Shape{width},
      "layer_norm: an input of shape {} needs a weight and a bias of shape [{}], not {} and {}",
      x.shape(), width, scale.shape(), shift.shape());

  const Tensor y = empty(x.shape(), x.options());
  const Tensor statistics = empty({rows, 2}, compute_options(x));
  launch::on(y).norm.layer_norm({y.dtype(), rows, width, epsilon, input.bytes(), scale.bytes(),
                                 shift.bytes(), y.mutable_bytes(), statistics.mutable_bytes()});

  return record(
      y,
      {.name = "layer_norm",
       .inputs = {x, weight, bias},
       .saved = {input, scale, statistics},
       .parameters = {{"epsilon", epsilon}}},
      [rows, width](BackwardStep& step) {
        const Tensor& dy = step.packed_upstream();
        launch::on(dy).norm.layer_norm_backward(
            {dy.dtype(), rows, width, dy.bytes(), step.saved(0).bytes(), step.saved(1).bytes(),
             step.saved(2).bytes(), step.output(0), step.wide_output(1), step.wide_output(2)});
      });
}

}  // namespace weft
