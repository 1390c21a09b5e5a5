#include <weft/ops/elementwise.h>
#include <weft/ops/random.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <utility>

namespace weft {
namespace {

thread_local RandomScope::State state;

/// One op's claim on the random numbers.
struct Draw {
  Tensor position;
  std::uint64_t op;

  RandomStream stream() const { return {position.data<int64_t>(), op}; }
};

Draw next_draw(Device device) {
  const auto [seed, step, rank] = state.position;
  return {from_values<int64_t>({static_cast<int64_t>(seed), step, rank}, {3}, device), state.ops++};
}

Tensor drawn(std::string_view op, Kernel<DrawArgs> RandomKernels::* kernel, const Shape& shape,
             const TensorOptions& options) {
  Tensor y = empty(shape, options);
  check_floating(op, {y});
  if (is_narrow(y)) {
    launch::copy(y, drawn(op, kernel, shape, {DType::F32, y.device()}));
    return y;
  }
  (launch::on(y).random.*
   kernel)({y.dtype(), y.numel(), next_draw(y.device()).stream(), y.mutable_bytes()});
  return y;
}

Tensor drop(const Tensor& x, const Tensor& residual, double probability) {
  check_floating("dropout", {x}, {residual});
  WEFT_CHECK(probability >= 0 && probability < 1,
             "dropout: the probability must be at least 0 and below 1, not {}", probability);
  if (probability == 0 || !training()) return residual.defined() ? residual + x : x;

  if (is_narrow(x)) return to(drop(widened(x), widened(residual), probability), x.dtype());
  const Draw draw = next_draw(x.device());
  const Tensor y = empty(x.shape(), x.options());
  launch::on(y).random.dropout({y.dtype(), y.numel(), probability, draw.stream(),
                                launch::packed(x).bytes(), launch::input(launch::packed(residual)),
                                y.mutable_bytes()});

  // No mask is kept: drawing it again is faster than reading it back.
  return record(
      y, {.name = "dropout", .inputs = {x, residual}, .parameters = {{"probability", probability}}},
      [=](BackwardStep& step) {
        const Tensor& dy = step.packed_upstream();
        if (const Output dx = step.output(0); dx.data != nullptr) {
          launch::on(dy).random.dropout({dy.dtype(), dy.numel(), probability, draw.stream(),
                                         dy.bytes(), dx.accumulate ? dx.data : nullptr, dx.data});
        }
        step.add(1, dy);
      });
}

}  // namespace

void manual_seed(std::uint64_t seed) { state = {.position = {.seed = seed}}; }

RandomScope::RandomScope(const RandomPosition& position)
    : outer_(std::exchange(state, {.position = position})) {}

RandomScope::~RandomScope() { state = outer_; }

Tensor rand(const Shape& shape, const TensorOptions& options) {
  return drawn("rand", &RandomKernels::uniform, shape, options);
}

Tensor randn(const Shape& shape, const TensorOptions& options) {
  return drawn("randn", &RandomKernels::normal, shape, options);
}

Tensor dropout(const Tensor& x, double probability) { return drop(x, {}, probability); }

Tensor dropout_add(const Tensor& x, const Tensor& residual, double probability) {
  WEFT_CHECK(x.shape() == residual.shape(), "dropout_add: shapes {} and {} differ", x.shape(),
             residual.shape());
  return drop(x, residual, probability);
}

}  // namespace weft
