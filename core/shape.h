#pragma once

#include <weft/core/dtype.h>

#include <array>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

namespace weft {

/// One number per axis, stored inline.
class Shape {
 public:
  static constexpr int max_rank = 8;

  Shape() = default;
  Shape(std::initializer_list<int64_t> sizes) : Shape(std::span(sizes.begin(), sizes.size())) {}
  explicit Shape(std::span<const int64_t> sizes);

  constexpr int rank() const { return rank_; }
  /// The product of the sizes of axes [first, last).
  int64_t numel(int first = 0, int last = max_rank) const {
    int64_t product = 1;
    for (int axis = first; axis < last && axis < rank_; ++axis) product *= sizes_[axis];
    return product;
  }

  constexpr int64_t operator[](int axis) const { return sizes_[axis]; }
  constexpr int64_t& operator[](int axis) { return sizes_[axis]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return sizes_.data() + rank_; }

  void push_back(int64_t size);
  Shape with(int axis, int64_t size) const;
  Shape without(int axis) const;
  Shape with_inserted(int axis, int64_t size) const;
  /// Axis i of the result is axis `order[i]` of this.
  Shape permuted(const Shape& order) const;
  /// The reverse: axis `order[i]` of the result is axis i of this.
  Shape unpermuted(const Shape& order) const;
  /// `axis` counted from the front; negative ones count from the end. Errors name `op`.
  int resolve_axis(std::string_view op, int axis) const;

  constexpr bool operator==(const Shape& other) const {
    bool same = rank_ == other.rank_;
    for (int axis = 0; same && axis < rank_; ++axis) same = sizes_[axis] == other.sizes_[axis];
    return same;
  }

 private:
  std::array<int64_t, max_rank> sizes_{};
  int rank_ = 0;
};

/// Distances between neighbours along each axis, in elements.
using Strides = Shape;

Strides packed_strides(const Shape& shape);
/// The axes from the slowest in memory to the fastest. Those of size 1, and those that repeat their
/// elements, keep their places.
Shape memory_order(const Shape& shape, const Strides& strides);
/// The shape that `a` and `b` broadcast to, by NumPy's rule. Errors name `op`.
Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);
std::string to_string(const Shape& shape);

}  // namespace weft
