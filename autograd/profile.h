#pragma once

#include <weft/autograd/observer.h>

#include <string>

namespace weft {

/// While it lives, times each op and backward step on this thread. A GPU is waited for round each,
/// so the program runs slower; a replayed CUDA graph shows no ops.
class Profile : OpObserver {
 public:
  struct Event {
    std::string name;
    bool is_backward;
    /// Of the first result.
    Shape shape;
    DType dtype;
    /// In seconds, from when the profile was made.
    double start, duration;
  };

  Profile();

  const std::vector<Event>& events() const { return events_; }
  /// A line for each op, the most costly first.
  std::string table() const;
  /// JSON for chrome://tracing or Perfetto.
  std::string chrome_trace() const;

 private:
  void before(const OpCall& call) override;
  void after(const OpCall& call, const Tensors& results) override;

  double origin_;
  double started_ = 0;
  std::vector<Event> events_;
};

}  // namespace weft
