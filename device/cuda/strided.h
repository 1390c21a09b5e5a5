#pragma once

#include <weft/device/cuda/kernel.h>
#include <weft/device/merged_axes.h>

namespace weft::cuda {

/// Gives each thread up to N neighbouring elements of some strided operands of one shape.
template <int Operands, int N>
class StridedWalk {
 public:
  StridedWalk(const Shape& shape, const std::array<const Strides*, Operands>& strides)
      : merged_(shape, strides), per_line_(ceil_div(merged_.axes[0].size, N)) {
    if (shape.numel() > 0) threads_ = shape.numel() / merged_.axes[0].size * per_line_;
  }

  Grid grid() const { return thread_each(threads_); }
  /// From one of a thread's elements to the next.
  WEFT_DEVICE int64_t step(int operand) const { return merged_.axes[0].steps[operand]; }

  /// Calls `body(count, position, offsets)`, where `position` counts in row-major order.
  template <class Body>
  WEFT_DEVICE void visit(const Body& body) const {
    const int64_t thread = thread_index();
    if (thread >= threads_) return;
    const int64_t size = merged_.axes[0].size;
    const int64_t line = merged_.rank > 1 ? thread / per_line_ : 0;
    const auto starts = merged_.line_offsets(line);
    whole_or_singly<N>((thread - line * per_line_) * N, size, [&](auto count, int64_t index) {
      body(count, line * size + index,
           pack_of<int64_t, Operands>([&](int i) { return starts[i] + index * step(i); }));
    });
  }

 private:
  MergedAxes<Operands> merged_;
  int64_t per_line_, threads_ = 0;
};

}  // namespace weft::cuda
