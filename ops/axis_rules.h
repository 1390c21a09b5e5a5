// The AxisRules that ops share. Not for public headers.
#pragma once

#include <weft/autograd/observer.h>
#include <weft/ops/axis.h>

#include <bit>

namespace weft {

inline int same_axes(int /*input*/, int axis) { return axis; }
inline int no_axes(int /*input*/, int /*axis*/) { return mixed_axis; }
inline int reshaped_axes(int /*input*/, int /*axis*/) { return reshaped_axis; }

/// An op's `axis` argument, which it has found to be in range.
inline int from_end(const Tensor& x, int axis) { return axis < 0 ? axis : axis - x.rank(); }

/// For an op that works along `axes` of `x`, which the result may keep.
inline auto along(const Tensor& x, const Axes& axes, bool keeps = true) {
  return [&x, &axes, keeps](int /*input*/, int axis) {
    const unsigned from_here = axes.mask("", x.shape()) >> (axis + x.rank());
    if (from_here % 2 == 1) return mixed_axis;
    return keeps ? axis : axis + std::popcount(from_here);
  };
}

/// For an op that works along the last axis of its first input, and whose others are weights.
inline int rows_of_first(int input, int axis) {
  return input == 0 && axis < -1 ? axis : mixed_axis;
}

}  // namespace weft
