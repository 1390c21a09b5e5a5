#include <weft/core/capture.h>
#include <weft/core/device_memory.h>
#include <weft/core/each_run.h>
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

/// Captured work draws from wherever the thread has got to at each run, unless it set the position
/// itself.
Draw next_draw(Device device) {
  const std::uint64_t capture = Capture::active(device) != nullptr ? Capture::active_id() : 0;
  const bool follows_thread = capture != 0 && capture != state.set_in_capture;
  RandomScope::Uploaded& uploaded = state.uploaded;
  if (!uploaded.position.defined() || uploaded.position.device() != device ||
      uploaded.capture != capture) {
    uploaded = {empty_for_each_run({4}, DType::I64, device), capture,
                std::make_shared<std::uint64_t>()};
    before_each_run(device, [=, fixed = state.position] {
      const auto [seed, step, rank] = follows_thread ? state.position : fixed;
      const std::uint64_t first_op =
          follows_thread ? std::exchange(state.ops, state.ops + *uploaded.draws) : 0;
      const int64_t values[] = {static_cast<int64_t>(seed), step, rank,
                                static_cast<int64_t>(first_op)};
      device_memory(device).upload(uploaded.position.mutable_bytes(), values, sizeof values);
    });
  }
  return {uploaded.position, follows_thread ? (*uploaded.draws)++ : state.ops++};
}

RandomScope::State state_at(const RandomPosition& position) {
  return {.position = position, .set_in_capture = Capture::active_id()};
}

Tensor drawn(std::string_view op, Kernel<DrawArgs> RandomKernels::* kernel, const Shape& shape,
             const TensorOptions& options) {
  Tensor y = empty(shape, options);
  check_floating(op, {y});
  if (is_narrow(y.dtype())) {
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

void manual_seed(std::uint64_t seed) { state = state_at({.seed = seed}); }

RandomScope::RandomScope(const RandomPosition& position)
    : outer_(std::exchange(state, state_at(position))) {}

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
