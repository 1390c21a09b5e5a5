// How streaming learns that a function treats each position by itself. Not for public headers.
#pragma once

#include <weft/autograd/observer.h>

#include <map>
#include <optional>

namespace weft {

/// Follows the streamed axis through the ops that run while it lives, and throws at one that
/// cannot be run a pulse at a time.
class AxisTracker : OpObserver {
 public:
  /// Where the streamed positions lie in a tensor: index i of `axis` is position i / run % length.
  /// After a reshape, the axis may hold others too.
  struct Track {
    int axis;  ///< from the end
    int64_t run = 1;

    bool operator==(const Track&) const = default;
  };

  AxisTracker(const Tensors& inputs, int axis, int64_t length);
  ~AxisTracker() override;

  Track result_track(const Tensor& result) const;

 private:
  void before(const OpCall& call) override;
  void after(const OpCall& call, const Tensors& results) override;

  Track carried(const OpCall& call, int input, Track track, const Tensor& result) const;
  /// An input that is not streamed must give every position the same.
  void check_same_everywhere(const OpCall& call, int input, int streamed) const;
  std::optional<Track> track_of(const Tensor& x) const;
  void follow(const Tensor& x, Track track);

  int64_t length_;
  const OpCall* call_ = nullptr;
  std::multimap<const Storage*, std::pair<Tensor, Track>> tracked_;
  std::map<const Storage*, std::pair<Tensor, std::uint64_t>> constants_;  // with their versions
  std::vector<Storage*> guarded_;
};

}  // namespace weft
