#include <weft/core/random_position.h>
#include <weft/core/storage.h>
#include <weft/core/stream.h>
#include <weft/ops/create.h>
#include <weft/ops/join.h>
#include <weft/ops/pulses.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace weft {
namespace {

/// Where the streamed positions lie in a tensor: index i of `axis` is position i / run % length.
/// After a reshape, the axis may hold others too.
struct Track {
  int axis;  ///< from the end
  int64_t run = 1;

  bool operator==(const Track&) const = default;
};

/// Follows the streamed axis through the ops of one trial.
class Tracker : OpObserver {
 public:
  Tracker(const Tensors& inputs, int axis, int64_t length) : OpObserver(true), length_(length) {
    for (const Tensor& x : inputs) follow(x, {from_end(x, axis)});
  }

  ~Tracker() override {
    for (Storage* storage : guarded_) storage->before_access = nullptr;
  }

  Track result_track(const Tensor& result) const {
    const std::optional<Track> track = track_of(result);
    if (!track) fail("the result does not come from the inputs");
    WEFT_CHECK(result.size(track->axis) == track->run * length_,
               "a reshape leaves the positions interleaved in the result");
    return *track;
  }

 private:
  void before(const OpCall& call) override { call_ = call.is_custom ? nullptr : &call; }

  void after(const OpCall& call, const Tensors& results) override {
    call_ = nullptr;
    if (call.is_custom) return;
    WEFT_CHECK(!call.is_backward, "it runs backward");
    if (call.inputs.empty() && call.axes(0, -1) == -1)
      constants_[&results[0].storage()] = {results[0], results[0].version()};
    std::optional<Track> common;
    for (int input = 0; input < std::ssize(call.inputs); ++input) {
      const std::optional<Track> track =
          is_given(call.inputs[input]) ? track_of(*call.inputs[input]) : std::nullopt;
      if (!track) continue;
      const Track next = carried(call, input, *track, results[0]);
      WEFT_CHECK(next == common.value_or(next), "{} pairs each position with the others",
                 call.name);
      common = next;
    }
    if (!common) return;
    for (int input = 0; input < std::ssize(call.inputs); ++input)
      check_same_everywhere(call, input, common->axis);
    for (const Tensor& result : results) follow(result, *common);
  }

  Track carried(const OpCall& call, int input, Track track, const Tensor& result) const {
    const Tensor& x = *call.inputs[input];
    const int axis = call.axes(input, track.axis);
    if (axis == reshaped_axis) {
      const int64_t spacing = track.run * x.shape().numel(x.rank() + track.axis + 1);
      for (int own = 0; own < result.rank(); ++own) {
        const int64_t inner = result.shape().numel(own + 1);
        if (inner > 0 && spacing % inner == 0 && spacing > 0 &&
            inner * result.size(own) % (spacing * length_) == 0)
          return {own - result.rank(), spacing / inner};
      }
    }
    WEFT_CHECK(axis < 0 && result.size(axis) == x.size(track.axis),
               "{} mixes values along it, or depends on their places", call.name);
    return {axis, track.run};
  }

  /// An input that is not streamed must give every position the same.
  void check_same_everywhere(const OpCall& call, int input, int streamed) const {
    const Tensor* x = call.inputs[input];
    if (!is_given(x) || track_of(*x)) return;
    const auto constant = constants_.find(&x->storage());
    if (constant != constants_.end() && constant->second.second == x->version()) return;
    for (int axis = -x->rank(); axis < 0; ++axis) {
      WEFT_CHECK(x->size(axis) == 1 || x->strides()[axis + x->rank()] == 0 ||
                     call.axes(input, axis) != streamed,
                 "{} gives each position its own part of a tensor of shape {}; stream that too",
                 call.name, x->shape());
    }
  }

  std::optional<Track> track_of(const Tensor& x) const {
    const auto [first, last] = tracked_.equal_range(&x.storage());
    if (first == last) return std::nullopt;
    const auto same = std::find_if(first, last, [&](const auto& entry) {
      return entry.second.first.shape() == x.shape() && entry.second.first.strides() == x.strides();
    });
    WEFT_CHECK(same != last,
               "a tensor of shape {} is written or viewed in a way that cannot be followed",
               x.shape());
    return same->second.second;
  }

  void follow(const Tensor& x, Track track) {
    Storage* storage = &x.storage();
    tracked_.emplace(storage, std::pair(x, track));
    if (storage->before_access) return;
    guarded_.push_back(storage);
    storage->before_access = [this, storage] {
      const auto holds_it = [&](const Tensor* input) {
        return is_given(input) && &input->storage() == storage;
      };
      WEFT_CHECK(call_ != nullptr && std::ranges::any_of(call_->inputs, holds_it),
                 "it reads streamed values other than as an op's input");
    };
  }

  int64_t length_;
  const OpCall* call_ = nullptr;
  std::multimap<const Storage*, std::pair<Tensor, Track>> tracked_;
  std::map<const Storage*, std::pair<Tensor, std::uint64_t>> constants_;  // with their versions
  std::vector<Storage*> guarded_;
};

/// Trials have these lengths, and share the positions of the shorter.
constexpr int64_t shorter_trial = 3, longer_trial = 5;

struct Trial {
  Track track;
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
  const Tracker tracker(inputs, axis, length);
  const Tensor result = with_own_faults([&] { return function(inputs); }, inputs[0].device());
  const Track track = tracker.result_track(result);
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
