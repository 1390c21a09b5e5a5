#pragma once

#include <weft/device/kernels/softmax.h>

#include <string_view>

namespace weft {

/// Where the classes are: one axis, counted from the end if negative, or `axes_from` one.
struct Axis {
  constexpr Axis(int axis, bool and_later_ones = false) : index(axis), to_the_end(and_later_ones) {}

  int index;
  bool to_the_end;
};

/// Treats this axis and all later ones as a single axis of classes.
constexpr Axis axes_from(int first) { return {first, true}; }

/// A shape, split into classes and rows.
struct ClassAxes {
  /// Errors name `op`.
  ClassAxes(std::string_view op, const Shape& whole, Axis axis);

  /// The shape without the class axes; and with each of them at size 1.
  Shape rows{}, kept;
  RowLayout layout{};
};

}  // namespace weft
