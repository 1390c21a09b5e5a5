// Guards that change what ops do on the thread that holds them.
#pragma once

namespace weft {

/// Whether ops record links on this thread.
bool grad_enabled();
/// Whether dropout is on, on this thread.
bool training();

/// While it lives, ops record no links.
class NoGrad {
 public:
  NoGrad();
  NoGrad(const NoGrad&) = delete;
  NoGrad& operator=(const NoGrad&) = delete;
  ~NoGrad();

 private:
  bool was_enabled_;
};

/// While it lives, ops record no links and dropout is off.
class Inference {
 public:
  Inference();
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;
  ~Inference();

 private:
  NoGrad no_grad_;
  bool was_training_;
};

}  // namespace weft
