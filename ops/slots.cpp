#include <weft/ops/slots.h>
#include <weft/ops/support.h>

#include <cmath>

namespace weft {
namespace {

void check_rows(std::string_view op, const Tensor& x, const Tensor& slots, const Tensor& places) {
  check_floating(op, {x, slots});
  WEFT_CHECK(!needs_grad(x) && !needs_grad(slots), "{} has no gradient; use Inference or NoGrad",
             op);
  WEFT_CHECK(x.size(0) == places.size(0) && x.shape().numel(1) == slots.size(1),
             "{}: shape {} is not {} rows of width {}", op, x.shape(), places.size(0),
             slots.size(1));
}

}  // namespace

Tensor attend_to_slots(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& places,
                       int64_t heads) {
  constexpr std::string_view op = "attend_to_slots";
  return observed(op, {&q, &k, &v, &places}, no_axes, [&] {
    check_rows(op, q, k, places);
    const int64_t depth = k.size(1) / heads;
    Tensor y = empty(q.shape(), q.options());
    launch::on(y).slots.attend({y.dtype(), q.size(0), heads, depth, places.size(1),
                                1 / std::sqrt(static_cast<double>(depth)), places.data<int64_t>(),
                                launch::packed(q).bytes(), k.bytes(), v.bytes(),
                                y.mutable_bytes()});
    return y;
  });
}

void fill_slots(const Tensor& slots, const Tensor& places, const Tensor& x) {
  constexpr std::string_view op = "fill_slots";
  observed(op, {&slots, &places, &x}, no_axes, [&] {
    check_rows(op, x, slots, places);
    launch::on(x).slots.fill({x.dtype(), x.size(0), slots.size(1), places.data<int64_t>(),
                              launch::packed(x).bytes(), slots.mutable_bytes()});
    return x;  // the slots not yet filled hold anything
  });
}

}  // namespace weft
