#include <weft/core/random_position.h>
#include <weft/core/stream.h>
#include <weft/ops/axis_tracker.h>
#include <weft/ops/create.h>
#include <weft/ops/join.h>
#include <weft/ops/pulses.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

/// Trials have these lengths, and share the positions of the shorter.
constexpr int64_t shorter_trial = 3, longer_trial = 5;

struct Trial {
  AxisTracker::Track track;
  Tensor shared;  ///< the result at those positions
};

/// A GPU reports bad input late, and what a refused trial did must not surface in later work.
Tensor with_own_faults(const std::function<Tensor()>& trial, Device device) {
  try {
    Tensor result = trial();
    synchronize(device);
    return result;
  } catch (const Error&) {
    synchronize(device);
    throw;
  }
}

Trial try_on(const Pulsed::Function& function, const Tensors& examples, int axis, int64_t length) {
  const NoGrad no_grad;
  Tensors inputs;
  for (const Tensor& x : examples) {
    const int resolved = x.shape().resolve_axis("in_pulses", axis);
    const int64_t last = x.size(axis) - 1;
    Tensors samples;  // the first, the middle and the last, over again
    for (int64_t i = 0; i < length; ++i) {
      samples.push_back(last >= 0 ? select(x, axis, i % 3 * last / 2)
                                  : zeros(x.shape().without(resolved), x.options()));
    }
    inputs.push_back(stack(samples, resolved));
  }
  const AxisTracker tracker(inputs, axis, length);
  const Tensor result = with_own_faults([&] { return function(inputs); }, inputs[0].device());
  const AxisTracker::Track track = tracker.result_track(result);
  const Shape shared = result.shape().with(result.rank() + track.axis, shorter_trial * track.run);
  return {track, result.view(shared, result.strides())};
}

/// Up to rounding, which differs with the size of a product.
bool agree(const Tensor& a, const Tensor& b) {
  if (a.shape() != b.shape()) return false;
  if (a.device() == Device::meta()) return true;
  const std::vector<double> first = a.to_vector<double>();
  const std::vector<double> second = b.to_vector<double>();
  double size = 0;
  double difference = 0;
  for (std::size_t i = 0; i < first.size(); ++i) {
    if (!std::isfinite(first[i])) continue;
    size = std::max(size, std::abs(first[i]));
    difference = std::max(difference, std::abs(first[i] - second[i]));
  }
  return difference <= (is_narrow(a.dtype()) ? 5e-2 : 1e-3) * size + 1e-6;
}

}  // namespace

Pulsed::Pulsed(Function function, const Tensors& examples, int axis)
    : function_(std::move(function)) {
  WEFT_CHECK(!examples.empty(), "in_pulses: there is no input to stream");
  random_ = random_state(examples[0].device());
  synchronize(examples[0].device());
  try {
    // Two lengths, so that a function cannot fit by chance, nor use the length as a number.
    Trial shorter = try_on(function_, examples, axis, shorter_trial);
    shorter.shared = clone(shorter.shared);  // the function may reuse its result's memory
    const RandomScope random = RandomScope::repeating(random_);
    const Trial longer = try_on(function_, examples, axis, longer_trial);
    WEFT_CHECK(shorter.track == longer.track && agree(shorter.shared, longer.shared),
               "the result depends on the length of a pulse");
    result_axis_ = shorter.track.axis;
  } catch (const Error& error) {
    fail("cannot stream along axis {} of shape {}: {}", axis, examples[0].shape(), error.what());
  }
}

Tensor Pulsed::operator()(const Tensors& pulse) const {
  // What is drawn for all positions alike is the same in each pulse.
  const RandomScope random = RandomScope::repeating(random_);
  return function_(pulse);
}

Tensor in_pulses(const Pulsed::Function& function, const Tensors& inputs, int axis, int64_t pulse) {
  WEFT_CHECK(pulse > 0, "in_pulses: a pulse must have at least 1 position, not {}", pulse);
  const Pulsed pulsed(function, inputs, axis);
  const int64_t length = inputs[0].size(axis);
  for (const Tensor& x : inputs) {
    WEFT_CHECK(x.size(axis) == length, "in_pulses: shapes {} and {} differ along axis {}",
               inputs[0].shape(), x.shape(), axis);
  }
  Tensors results;
  for (int64_t begin = 0; begin == 0 || begin < length; begin += pulse) {
    Tensors part;
    for (const Tensor& x : inputs)
      part.push_back(slice(x, axis, begin, begin + std::min(pulse, length - begin)));
    const Tensor result = pulsed(part);
    results.push_back(result.is_own_block() ? result
                                            : clone(result));  // or it may be written again
  }
  return concat(results, pulsed.result_axis());
}

Tensor in_pulses(const std::function<Tensor(const Tensor&)>& function, const Tensor& x, int axis,
                 int64_t pulse) {
  return in_pulses(Pulsed::Function([&](const Tensors& part) { return function(part[0]); }),
                   Tensors{x}, axis, pulse);
}

}  // namespace weft
