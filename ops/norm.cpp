#include <weft/ops/norm.h>
#include <weft/ops/support.h>

namespace weft {
namespace {

Tensor normalize(std::string_view op, bool centred, const Tensor& x, const Tensor& weight,
                 const Tensor& bias, double epsilon) {
  return observed(op, {&x, &weight, &bias}, rows_of_first, [&] {
    check_floating(op, {x, weight}, {bias});
    const int last = x.shape().resolve_axis(op, -1);
    const int64_t rows = x.shape().numel(0, last);
    const int64_t width = x.shape()[last];
    for (const Tensor* each : {&weight, &bias}) {
      WEFT_CHECK(!each->defined() || (each->rank() == 1 && each->size(0) == width),
                 "{}: an input of shape {} needs a {} of shape [{}], not {}", op, x.shape(),
                 each == &weight ? "weight" : "bias", width, each->shape());
    }
    const Tensor input = launch::packed(x);
    const Tensor scale = launch::packed(weight);
    Tensor y = empty(x.shape(), x.options());
    const Tensor statistics = empty({rows, 2}, compute_options(x));
    launch::on(y).norm.layer_norm({y.dtype(), centred, rows, width, epsilon, input.bytes(),
                                   scale.bytes(), launch::input(launch::packed(bias)),
                                   y.mutable_bytes(), statistics.mutable_bytes()});
    if (!grad_enabled()) return y;  // describing a link takes as long as a short row does

    return record(y,
                  {.name = op,
                   .inputs = {x, weight, bias},
                   .saved = {input, scale, statistics},
                   .parameters = {{"epsilon", epsilon}}},
                  [=](BackwardStep& step) {
                    const Tensor& dy = step.packed_upstream();
                    launch::on(dy).norm.layer_norm_backward(
                        {dy.dtype(), centred, rows, width, dy.bytes(), step.saved(0).bytes(),
                         step.saved(1).bytes(), step.saved(2).bytes(), step.output(0),
                         step.wide_output(1), step.wide_output(2)});
                  });
  });
}

}  // namespace

Tensor layer_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, double epsilon) {
  return normalize("layer_norm", true, x, weight, bias, epsilon);
}

Tensor rms_norm(const Tensor& x, const Tensor& weight, double epsilon) {
  return normalize("rms_norm", false, x, weight, {}, epsilon);
}

}  // namespace weft
