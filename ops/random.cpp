#include <weft/ops/choice.h>
#include <weft/ops/create.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/index.h>
#include <weft/ops/order.h>
#include <weft/ops/random.h>
#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <bit>
#include <cmath>

namespace weft {
namespace {

RandomStream stream_of(const Draw& draw) { return {draw.position.data<int64_t>(), draw.op}; }

Tensor drawn(std::string_view op, Kernel<DrawArgs> RandomKernels::* kernel, const Shape& shape,
             const TensorOptions& options) {
  return observed(op, {}, no_axes, [&] {
    Tensor y = empty(shape, options);
    check_floating(op, {y});
    if (is_narrow(y.dtype())) {
      launch::copy(y, drawn(op, kernel, shape, {DType::F32, y.device()}));
      return y;
    }
    (launch::on(y).random.*
     kernel)({y.dtype(), y.numel(), stream_of(next_draw(y.device())), y.mutable_bytes()});
    return y;
  });
}

Tensor drop(const Tensor& x, const Tensor& residual, double probability) {
  check_floating("dropout", {x}, {residual});
  WEFT_CHECK(probability >= 0 && probability < 1,
             "dropout: the probability must be at least 0 and below 1, not {}", probability);
  if (probability == 0 || !training()) return residual.defined() ? residual + x : x;

  return observed("dropout", {&x, &residual}, no_axes, [&] {
    const Draw draw = next_draw(x.device());
    const Tensor y = empty(x.shape(), x.options());
    launch::on(y).random.dropout({y.dtype(), y.numel(), probability, stream_of(draw),
                                  launch::packed(x).bytes(),
                                  launch::input(launch::packed(residual)), y.mutable_bytes()});

    // No mask is kept: drawing it again is faster than reading it back.
    return record(
        y,
        {.name = "dropout", .inputs = {x, residual}, .parameters = {{"probability", probability}}},
        [=](BackwardStep& step) {
          const Tensor& dy = step.packed_upstream();
          if (const Output dx = step.output(0); dx.data != nullptr) {
            launch::on(dy).random.dropout({dy.dtype(), dy.numel(), probability, stream_of(draw),
                                           dy.bytes(), dx.accumulate ? dx.data : nullptr, dx.data});
          }
          step.add(1, dy);
        });
  });
}

/// The first place in each row at which the running sum is above a uniform share of the total.
Tensor draw_with_replacement(const Tensor& weights, int64_t count) {
  const int64_t classes = weights.size(-1);
  const Tensor running = cumsum(to(weights, DType::F64), -1);
  const Shape shape = weights.shape().with(weights.rank() - 1, count);
  const Tensor goals = rand(shape, running.options()) * slice(running, -1, -1, classes);
  if (count == 1) return sum(running <= goals, -1, true);
  Tensor places = zeros(shape, {DType::I64, weights.device()});
  for (auto leap = static_cast<int64_t>(std::bit_floor<std::uint64_t>(classes)); leap > 0;
       leap /= 2) {
    const Tensor further = minimum(places + leap, classes);
    places = where(gather(running, -1, further - 1) <= goals, further, places);
  }
  return places;
}

/// The order in which clocks ring that run at the weights' rates (Efraimidis and Spirakis, 2006).
Tensor draw_without_replacement(const Tensor& shares, int64_t count) {
  const Tensor waits = 0x1p-25 - log1p(-rand(shares.shape(), shares.options()));
  const auto [speeds, places] = topk(shares / waits, count);
  require(speeds > 0, "multinomial: a row has fewer weights above 0 than there are draws");
  return places;
}

}  // namespace

Tensor rand(const Shape& shape, const TensorOptions& options) {
  return drawn("rand", &RandomKernels::uniform, shape, options);
}

Tensor randn(const Shape& shape, const TensorOptions& options) {
  return drawn("randn", &RandomKernels::normal, shape, options);
}

Tensor multinomial(const Tensor& weights, int64_t count, bool replacement) {
  return observed("multinomial", {&weights}, no_axes, [&] {
    check_floating("multinomial", {weights});
    const int64_t classes = weights.shape()[weights.shape().resolve_axis("multinomial", -1)];
    WEFT_CHECK(classes > 0 && count >= 0 && (replacement || count <= classes),
               "multinomial: cannot draw {} from shape {}", count, weights.shape());
    const Tensor wide = widened(detach(weights));
    const Tensor largest = max(wide, -1, true);
    require(min(wide, -1, true) >= 0 && largest > 0 && largest < INFINITY,
            "multinomial: weights must be finite and not negative, and not all 0 in a row");
    return replacement || count == 1 ? draw_with_replacement(wide, count)
                                     : draw_without_replacement(wide / largest, count);
  });
}

Tensor dropout(const Tensor& x, double probability) { return drop(x, {}, probability); }

Tensor dropout_add(const Tensor& x, const Tensor& residual, double probability) {
  WEFT_CHECK(x.shape() == residual.shape(), "dropout_add: shapes {} and {} differ", x.shape(),
             residual.shape());
  return drop(x, residual, probability);
}

}  // namespace weft
