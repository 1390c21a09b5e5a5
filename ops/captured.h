#pragma once

#include <weft/core/tensor.h>

#include <functional>
#include <memory>
#include <vector>

namespace weft {

/// A function whose GPU work is recorded as a CUDA graph, which then takes a single launch. For
/// each set of input shapes, the first call runs the function, the second records it, and the later
/// ones replay the record without calling it. With inputs on the CPU, every call runs it.
///
/// So what varies from call to call must be in the inputs, in tensors that are changed in place, or
/// go through `before_each_run`, as Weft's random numbers and learning rates do. The function may
/// not move values to or from the host, nor keep tensors or gradients: those are errors.
class Captured {
 public:
  /// Shapes beyond this many are never recorded.
  static constexpr std::size_t most_records = 512;

  explicit Captured(std::function<Tensors(const Tensors&)> function);

  /// The inputs are only read, and all on one device. No gradient flows to them or from the
  /// results. One thread at a time.
  Tensors operator()(const Tensors& inputs) const;

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace weft
