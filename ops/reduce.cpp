#include <weft/ops/elementwise.h>
#include <weft/ops/index.h>
#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// In the compute dtype. `kept` is a shape that broadcasts to x's; `shape` has the same elements.
Tensor wide_sum(const Tensor& x, const Shape& kept, const Shape& shape) {
  check_floating("sum", {x});
  const Tensor y = empty(shape, compute_options(x));
  sum_to({y.mutable_bytes()}, kept, x);
  return record(y, {.name = "sum", .inputs = {x}}, [kept](BackwardStep& step) {
    step.add(0, expand(reshape(step.upstream(), kept), step.shape(0)));
  });
}

Tensor wide_sum(std::string_view op, const Tensor& x, int axis, bool keepdim) {
  axis = x.shape().resolve_axis(op, axis);
  const Shape kept = x.shape().with(axis, 1);
  return wide_sum(x, kept, keepdim ? kept : kept.without(axis));
}

/// Along the last axis: within each row, and within all of `x`.
std::pair<Tensor, Tensor> best_places(const Tensor& x, int64_t k) {
  const int last = x.rank() - 1;
  const Tensor rows = launch::packed(widened(detach(x)));
  const Tensor places = empty(x.shape().with(last, k), {DType::I64, x.device()});
  const Tensor flat = empty({places.numel()}, places.options());
  launch::on(x).reduce.topk({rows.dtype(), x.shape().numel(0, last), x.size(last), k, rows.bytes(),
                             places.mutable_data<int64_t>(), flat.mutable_data<int64_t>()});
  return {places, flat};
}

}  // namespace

Tensor sum(const Tensor& x) { return to(wide_sum(x, {}, {}), x.dtype()); }

Tensor sum(const Tensor& x, int axis, bool keepdim) {
  return to(wide_sum("sum", x, axis, keepdim), x.dtype());
}

Tensor mean(const Tensor& x) {
  return to(wide_sum(x, {}, {}) / static_cast<double>(x.numel()), x.dtype());
}

Tensor mean(const Tensor& x, int axis, bool keepdim) {
  const Tensor total = wide_sum("mean", x, axis, keepdim);
  return to(total / static_cast<double>(x.size(axis)), x.dtype());
}

Tensor argmax(const Tensor& x, int axis) {
  check_floating("argmax", {x});
  axis = x.shape().resolve_axis("argmax", axis);
  WEFT_CHECK(x.size(axis) > 0, "argmax: axis {} of shape {} is empty", axis, x.shape());
  return reshape(best_places(move_axis_last(detach(x), axis), 1).first, x.shape().without(axis));
}

TopK topk(const Tensor& x, int64_t k) {
  check_floating("topk", {x});
  const int last = x.shape().resolve_axis("topk", -1);
  WEFT_CHECK(k >= 0 && k <= x.size(last), "topk: cannot take {} from the last axis of {}", k,
             x.shape());
  const auto [indices, flat] = best_places(x, k);
  return {reshape(index_select(reshape(x, {x.numel()}), 0, flat), indices.shape()), indices};
}

}  // namespace weft
