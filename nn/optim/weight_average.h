#pragma once

#include <weft/nn/params/params.h>

namespace weft {

/// Keeps a second model at the average of the weights that training passes through. That removes
/// the noise of the last steps, as lowering the rate would, and training can still go on.
///
/// Update t counts in proportion to t^8, so the average always lies about a tenth of the run behind
/// and needs no horizon to be chosen (polynomial-decay averaging; Shamir and Zhang, 2013). A copy
/// is another handle to the same average.
class WeightAverage {
 public:
  /// The two must have the same names, shapes and device. `averaged` has the dtype of the masters.
  WeightAverage(Params trained, Params averaged);

  /// Call after each optimiser step.
  void update();
  /// The averaged weights and the count of updates, to be saved, or restored in place.
  NamedTensors state() const;

 private:
  Params trained_, averaged_;
  Tensor updates_;  // on the CPU
};

}  // namespace weft
