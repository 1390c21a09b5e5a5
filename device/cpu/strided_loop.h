#pragma once

#include <weft/core/shape.h>
#include <weft/device/cpu/parallel.h>

#include <algorithm>
#include <array>

namespace weft::cpu {

/// Walks N strided operands of one shape in row-major order, in runs that are as long as their
/// layouts allow.
template <int N>
class StridedLoop {
 public:
  using PerOperand = std::array<int64_t, N>;

  struct Run {
    int64_t position;  ///< of the run's first element, in row-major order
    int64_t length;
    PerOperand offsets, steps;
  };

  StridedLoop(const Shape& shape, const std::array<const Strides*, N>& strides)
      : count_(shape.numel()) {
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      Axis next{shape[axis], {}};
      for (int i = 0; i < N; ++i) next.steps[i] = (*strides[i])[axis];
      if (rank_ > 0 && axes_[rank_ - 1].runs_into(next)) {
        axes_[rank_ - 1].size *= next.size;
      } else {
        axes_[rank_++] = next;
      }
    }
    if (rank_ == 0) axes_[rank_++] = {1, {}};
  }

  /// Calls `body(run)`, on several threads if that pays.
  template <class Body>
  void for_each_run(const Body& body, Denormals denormals = Denormals::Flush) const {
    const auto walk = [&](Range range) {
      for (int64_t position = range.begin; position < range.end;) {
        const Run run = run_at(position, range.end);
        body(run);
        position += run.length;
      }
    };
    parallel_for(count_, 1, walk, denormals);
  }

 private:
  struct Axis {
    int64_t size;
    PerOperand steps;

    bool runs_into(const Axis& outer) const {
      return std::ranges::equal(steps, outer.steps,
                                [this](int64_t own, int64_t next) { return own * size == next; });
    }
  };

  Run run_at(int64_t position, int64_t end) const {
    Run run{position, end - position, {}, axes_[0].steps};
    for (int axis = 0; axis < rank_; ++axis) {
      const int64_t index = position % axes_[axis].size;
      position /= axes_[axis].size;
      if (axis == 0) run.length = std::min(run.length, axes_[0].size - index);
      for (int i = 0; i < N; ++i) run.offsets[i] += index * axes_[axis].steps[i];
    }
    return run;
  }

  int64_t count_;
  std::array<Axis, Shape::max_rank> axes_;  // innermost first
  int rank_ = 0;
};

}  // namespace weft::cpu
