#pragma once

#include <weft/autograd/observer.h>

namespace weft {

/// While it lives, the first op or backward step on this thread that yields a NaN throws, with its
/// name and its inputs' shapes. Every result is read back, so turn captured steps off.
class DetectNan : OpObserver {
 public:
  DetectNan() = default;

 private:
  void before(const OpCall& call) override;
  void after(const OpCall& call, const Tensors& results) override;

  std::vector<std::uint64_t> versions_;  // of the call's inputs
};

}  // namespace weft
