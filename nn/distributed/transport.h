#pragma once

#include <weft/core/tensor.h>
#include <weft/nn/distributed/ranks.h>

#include <functional>

namespace weft {

/// How ranks reach each other. Every rank makes the same calls in the same order.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual Ranks::Place place() const = 0;
  virtual void sum(std::span<double> numbers) = 0;
  /// Over the ranks on this machine.
  virtual void sum_on_machine(std::span<double> numbers) = 0;
  virtual std::string from_first(std::string bytes) = 0;
  /// Starts to sum a contiguous f32 or f64 tensor in place. It may be used after the next call of
  /// `sum`. `done` may run on another thread, and does not run for a GPU's tensor.
  virtual void start_sum(const Tensor& values, std::function<void()> done) = 0;
};

}  // namespace weft
