#include <weft/core/storage.h>
#include <weft/ops/axis_tracker.h>
#include <weft/ops/support.h>

#include <algorithm>

namespace weft {

AxisTracker::AxisTracker(const Tensors& inputs, int axis, int64_t length)
    : OpObserver(true), length_(length) {
  for (const Tensor& x : inputs) follow(x, {from_end(x, axis)});
}

AxisTracker::~AxisTracker() {
  for (Storage* storage : guarded_) storage->before_access = nullptr;
}

AxisTracker::Track AxisTracker::result_track(const Tensor& result) const {
  const std::optional<Track> track = track_of(result);
  if (!track) fail("the result does not come from the inputs");
  WEFT_CHECK(result.size(track->axis) == track->run * length_,
             "a reshape leaves the positions interleaved in the result");
  return *track;
}

void AxisTracker::before(const OpCall& call) { call_ = call.is_custom ? nullptr : &call; }

void AxisTracker::after(const OpCall& call, const Tensors& results) {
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
    WEFT_CHECK(next == common.value_or(next), "{} pairs each position with the others", call.name);
    common = next;
  }
  if (!common) return;
  for (int input = 0; input < std::ssize(call.inputs); ++input)
    check_same_everywhere(call, input, common->axis);
  for (const Tensor& result : results) follow(result, *common);
}

AxisTracker::Track AxisTracker::carried(const OpCall& call, int input, Track track,
                                        const Tensor& result) const {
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

void AxisTracker::check_same_everywhere(const OpCall& call, int input, int streamed) const {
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

std::optional<AxisTracker::Track> AxisTracker::track_of(const Tensor& x) const {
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

void AxisTracker::follow(const Tensor& x, Track track) {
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

}  // namespace weft
