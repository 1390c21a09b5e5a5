#pragma once

#include <weft/device/kernels/softmax.h>

#include <concepts>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace weft {

/// Where the classes are: one axis, counted from the end if negative, or `axes_from` one.
struct Axis {
  constexpr Axis(int axis, bool and_later_ones = false) : index(axis), to_the_end(and_later_ones) {}
  Axis(std::floating_point auto) = delete;

  int index;
  bool to_the_end;
};

/// Treats this axis and all later ones as a single axis of classes.
constexpr Axis axes_from(int first) { return {first, true}; }

/// What a reduction is over: one axis or a list, counted from the end if negative; by default, all.
class Axes {
 public:
  Axes() = default;
  Axes(int axis) : Axes({axis}) {}
  Axes(std::floating_point auto) = delete;  // max(x, 0.5) is a slip for maximum
  Axes(Axis axis);
  Axes(std::initializer_list<int> axes) : Axes(std::span(axes.begin(), axes.size())) {}
  Axes(const std::vector<int>& axes) : Axes(std::span(axes)) {}

  /// Bit i is set if axis i is among them. Errors name `op`.
  unsigned mask(std::string_view op, const Shape& shape) const;
  /// `shape` without them, or with each of them at size 1.
  Shape reduce(std::string_view op, const Shape& shape, bool keepdim) const;

 private:
  explicit Axes(std::span<const int> axes);

  Shape listed_;
  bool all_ = true, and_later_ones_ = false;
};

/// A shape, split into classes and rows.
struct ClassAxes {
  /// Errors name `op`.
  ClassAxes(std::string_view op, const Shape& whole, Axis axis);

  /// The shape without the class axes; and with each of them at size 1.
  Shape rows{}, kept;
  RowLayout layout{};
};

}  // namespace weft
