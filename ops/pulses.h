// Streaming: running a function on a few positions at a time, for the whole tensor's result.
#pragma once

#include <weft/core/random_position.h>
#include <weft/core/tensor.h>

#include <functional>

namespace weft {

/// A function that is known to treat each position along an axis of its inputs by itself.
class Pulsed {
 public:
  using Function = std::function<Tensor(const Tensors&)>;

  /// Tries the function on a few positions of `examples`, following the axis
  /// through each op. Throws, naming the op, if one mixes values along it or depends on where in it
  /// they are. The function must keep no state, and run the same ops whatever the values.
  Pulsed(Function function, const Tensors& examples, int axis);

  /// Results for consecutive pulses, joined along `result_axis()`, are the result for all at once.
  Tensor operator()(const Tensors& pulse) const;
  /// Counted from the end.
  int result_axis() const { return result_axis_; }

 private:
  Function function_;
  RandomState random_;
  int result_axis_;
};

/// `function(inputs)`, worked out `pulse` positions at a time, so that what it makes on the way
/// stays small. It is refused beforehand, as by Pulsed.
Tensor in_pulses(const Pulsed::Function& function, const Tensors& inputs, int axis, int64_t pulse);
Tensor in_pulses(const std::function<Tensor(const Tensor&)>& function, const Tensor& x, int axis,
                 int64_t pulse);

}  // namespace weft
