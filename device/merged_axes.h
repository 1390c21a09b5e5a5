#pragma once

#include <weft/core/shape.h>

#include <array>

namespace weft {

/// N strided operands of one shape, with as few axes as their layouts allow: at least one, and the
/// innermost first.
template <int N>
struct MergedAxes {
  using PerOperand = std::array<int64_t, N>;

  struct Axis {
    int64_t size;
    PerOperand steps;
  };

  MergedAxes(const Shape& shape, const std::array<const Strides*, N>& strides) {
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      Axis next{shape[axis], {}};
      bool continues = rank > 0;
      for (int i = 0; i < N; ++i) {
        next.steps[i] = (*strides[i])[axis];
        continues = continues && axes[rank - 1].steps[i] * axes[rank - 1].size == next.steps[i];
      }
      if (continues) {
        axes[rank - 1].size *= next.size;
      } else {
        axes[rank++] = next;
      }
    }
    if (rank == 0) axes[rank++] = {1, {}};
  }

  /// Where each operand's `line`th run along the innermost axis starts.
  constexpr PerOperand line_offsets(int64_t line) const {
    PerOperand offsets{};
    for (int axis = 1; axis < rank; ++axis) {
      const int64_t rest = axis + 1 < rank ? line / axes[axis].size : 0;
      for (int i = 0; i < N; ++i)
        offsets[i] += (line - rest * axes[axis].size) * axes[axis].steps[i];
      line = rest;
    }
    return offsets;
  }

  /// Where each operand's element at a row-major position is.
  constexpr PerOperand offsets(int64_t position) const {
    const int64_t line = rank > 1 ? position / axes[0].size : 0;
    PerOperand result = line_offsets(line);
    for (int i = 0; i < N; ++i) result[i] += (position - line * axes[0].size) * axes[0].steps[i];
    return result;
  }

  std::array<Axis, Shape::max_rank> axes;
  int rank = 0;
};

}  // namespace weft
