#include <weft/ops/index.h>
#include <weft/ops/order.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// The first `k` places in each row along the last axis, and if it is defined, the row's
/// log-softmax there.
Tensor first_places(std::string_view op, const Tensor& x, int64_t k, Order order,
                    const Tensor& log_probabilities = {}) {
  const int64_t width = x.size(-1);
  WEFT_CHECK(width <= UINT32_MAX, "{}: rows of {} elements are more than the limit of {}", op,
             width, UINT32_MAX);
  const Tensor rows = launch::packed(as_number(detach(x)));
  Tensor places = empty(x.shape().with(x.rank() - 1, k), {DType::I64, x.device()});
  const OrderKernels& kernels = launch::on(x).order;
  (log_probabilities.defined() ? kernels.top_log_softmax : kernels.topk)(
      {rows.dtype(), x.shape().numel(0, x.rank() - 1), width, k, order, rows.bytes(),
       places.mutable_data<int64_t>(), launch::output(log_probabilities)});
  return places;
}

Tensor best_place(std::string_view op, const Tensor& x, const Axes& axes, bool keepdim,
                  bool largest) {
  return observed(op, {&x}, along(x, axes, keepdim), [&] {
    const Tensor rows = reduced_last(op, x, axes);
    WEFT_CHECK(rows.size(1) > 0, "{}: an axis of shape {} is empty", op, x.shape());
    return reshape(first_places(op, rows, 1, {.descending = largest, .nan_first = true}),
                   axes.reduce(op, x.shape(), keepdim));
  });
}

/// All of them, if `k` is not given.
Ranked ranked(std::string_view op, const Tensor& x, std::optional<int64_t> k, int axis,
              bool descending) {
  return observed(op, {&x}, along(x, axis), [&] {
    const int64_t size = x.shape()[x.shape().resolve_axis(op, axis)];
    const int64_t count = k.value_or(size);
    WEFT_CHECK(count >= 0 && count <= size, "{}: cannot take {} from axis {} of {}", op, count,
               axis, x.shape());
    const Tensor rows = contiguous(transpose(x, axis, -1));
    const Tensor places =
        first_places(op, rows, count, {.descending = descending, .nan_first = descending});
    return Ranked{transpose(gather(rows, -1, places), axis, -1), transpose(places, axis, -1)};
  });
}

}  // namespace

Tensor argmax(const Tensor& x, const Axes& axes, bool keepdim) {
  return best_place("argmax", x, axes, keepdim, true);
}
Tensor argmin(const Tensor& x, const Axes& axes, bool keepdim) {
  return best_place("argmin", x, axes, keepdim, false);
}

Ranked topk(const Tensor& x, int64_t k, int axis, bool largest) {
  return ranked("topk", x, k, axis, largest);
}
Ranked sort(const Tensor& x, int axis, bool descending) {
  return ranked("sort", x, {}, axis, descending);
}

Ranked top_log_softmax(const Tensor& x, int64_t k) {
  constexpr std::string_view op = "top_log_softmax";
  return observed(op, {&x}, rows_of_first, [&] {
    check_floating(op, {x});
    const int last = x.shape().resolve_axis(op, -1);
    WEFT_CHECK(k >= 0 && k <= x.size(last), "{}: cannot take {} from rows of shape {}", op, k,
               x.shape());
    const Tensor values = empty(x.shape().with(last, k), compute_options(x));
    return Ranked{values, first_places(op, x, k, {.descending = true, .nan_first = true}, values)};
  });
}

}  // namespace weft
