#pragma once

#include <weft/device/cpu/parallel.h>
#include <weft/device/merged_axes.h>

#include <algorithm>

namespace weft::cpu {

/// Walks N strided operands of one shape in row-major order, in runs that are as long as their
/// layouts allow.
template <int N>
class StridedLoop {
 public:
  struct Run {
    int64_t position;  ///< of the run's first element, in row-major order
    int64_t length;
    std::array<int64_t, N> offsets, steps;
  };

  StridedLoop(const Shape& shape, const std::array<const Strides*, N>& strides)
      : count_(shape.numel()), merged_(shape, strides) {}

  /// Calls `body(run)`, on several threads if that pays. `cost` is that of one element.
  template <class Body>
  void for_each_run(const Body& body, Denormals denormals, int64_t cost = 1) const {
    const auto walk = [&](Range range) {
      for (int64_t position = range.begin; position < range.end;) {
        const Run run = run_at(position, range.end);
        body(run);
        position += run.length;
      }
    };
    parallel_for(count_, cost, walk, denormals);
  }

 private:
  Run run_at(int64_t position, int64_t end) const {
    const auto& [size, steps] = merged_.axes[0];
    return {position, std::min(end - position, size - position % size), merged_.offsets(position),
            steps};
  }

  int64_t count_;
  MergedAxes<N> merged_;
};

}  // namespace weft::cpu
