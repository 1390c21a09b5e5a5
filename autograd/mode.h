// Guards that change what ops do on the thread that holds them.
#pragma once

namespace weft {

/// Whether ops record links on this thread.
bool grad_enabled();
/// Whether dropout is on, on this thread.
bool training();

struct Modes {
  bool grad_enabled, training;
};

/// While it lives, this thread has these modes.
class UseModes {
 public:
  explicit UseModes(Modes modes);
  UseModes(const UseModes&) = delete;
  UseModes& operator=(const UseModes&) = delete;
  ~UseModes();

 private:
  Modes outer_;
};

/// While it lives, ops record no links.
struct NoGrad : UseModes {
  NoGrad() : UseModes({.grad_enabled = false, .training = training()}) {}
};

/// While it lives, ops record no links and dropout is off.
struct Inference : UseModes {
  Inference() : UseModes({.grad_enabled = false, .training = false}) {}
};

}  // namespace weft
