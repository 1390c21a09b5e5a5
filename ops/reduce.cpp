#include <weft/ops/elementwise.h>
#include <weft/ops/index.h>
#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// `kept` is a shape that broadcasts to x's; `shape` has the same elements.
Tensor sum_into_shape(const Tensor& x, const Shape& kept, const Shape& shape) {
  check_floating("sum", {x});
  if (is_narrow(x)) return to(sum_into_shape(widened(x), kept, shape), x.dtype());
  const Tensor y = empty(shape, x.options());
  sum_to({y.mutable_bytes()}, kept, x);
  return record(y, {.name = "sum", .inputs = {x}}, [kept](BackwardStep& step) {
    step.add(0, expand(reshape(step.upstream(), kept), step.shape(0)));
  });
}

}  // namespace

Tensor sum(const Tensor& x) { return sum_into_shape(x, {}, {}); }

Tensor sum(const Tensor& x, int axis, bool keepdim) {
  axis = x.shape().resolve_axis("sum", axis);
  const Shape kept = x.shape().with(axis, 1);
  return sum_into_shape(x, kept, keepdim ? kept : kept.without(axis));
}

Tensor mean(const Tensor& x) {
  return to(sum(widened(x)) / static_cast<double>(x.numel()), x.dtype());
}

Tensor mean(const Tensor& x, int axis, bool keepdim) {
  const int64_t count = x.shape()[x.shape().resolve_axis("mean", axis)];
  return to(sum(widened(x), axis, keepdim) / static_cast<double>(count), x.dtype());
}

Tensor argmax(const Tensor& x, int axis) {
  check_floating("argmax", {x});
  axis = x.shape().resolve_axis("argmax", axis);
  WEFT_CHECK(x.size(axis) > 0, "argmax: axis {} of shape {} is empty", axis, x.shape());
  const Tensor rows = launch::packed(move_axis_last(widened(detach(x)), axis));
  Tensor places = empty(x.shape().without(axis), {DType::I64, x.device()});
  launch::on(x).reduce.argmax(
      {rows.dtype(), places.numel(), x.size(axis), rows.bytes(), places.mutable_data<int64_t>()});
  return places;
}

TopK topk(const Tensor& x, int64_t k) {
  check_floating("topk", {x});
  const int last = x.shape().resolve_axis("topk", -1);
  WEFT_CHECK(k >= 0 && k <= x.size(last), "topk: cannot take {} from the last axis of {}", k,
             x.shape());
  const Tensor rows = launch::packed(widened(detach(x)));
  const Tensor indices = empty(x.shape().with(last, k), {DType::I64, x.device()});
  const Tensor flat = empty({indices.numel()}, indices.options());
  launch::on(x).reduce.topk({rows.dtype(), x.shape().numel(0, last), x.size(last), k, rows.bytes(),
                             indices.mutable_data<int64_t>(), flat.mutable_data<int64_t>()});
  return {reshape(index_select(reshape(x, {x.numel()}), 0, flat), indices.shape()), indices};
}

}  // namespace weft
