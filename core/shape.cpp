#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/core/shape.h>

#include <algorithm>

namespace weft {

Shape::Shape(std::span<const int64_t> sizes) {
  for (const int64_t size : sizes) push_back(size);
}

void Shape::push_back(int64_t size) {
  WEFT_CHECK(rank_ < max_rank, "a tensor has at most {} axes", max_rank);
  sizes_[rank_++] = size;
}

Shape Shape::with(int axis, int64_t size) const {
  Shape changed = *this;
  changed[axis] = size;
  return changed;
}

Shape Shape::without(int axis) const {
  Shape rest;
  for (int i = 0; i < rank_; ++i) {
    if (i != axis) rest.push_back(sizes_[i]);
  }
  return rest;
}

Shape Shape::with_inserted(int axis, int64_t size) const {
  Shape longer = *this;
  longer.push_back(size);
  std::rotate(longer.sizes_.begin() + axis, longer.sizes_.begin() + rank_,
              longer.sizes_.begin() + longer.rank_);
  return longer;
}

Shape Shape::permuted(const Shape& order) const {
  Shape result = *this;
  for (int axis = 0; axis < rank_; ++axis) result[axis] = sizes_[order[axis]];
  return result;
}

Shape Shape::unpermuted(const Shape& order) const {
  Shape result = *this;
  for (int axis = 0; axis < rank_; ++axis) result.sizes_[order[axis]] = sizes_[axis];
  return result;
}

int Shape::resolve_axis(std::string_view op, int axis) const {
  WEFT_CHECK(axis >= -rank_ && axis < rank_, "{}: axis {} is out of range for shape {}", op, axis,
             *this);
  return axis < 0 ? axis + rank_ : axis;
}

Strides packed_strides(const Shape& shape) {
  Strides strides = shape;
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

Shape memory_order(const Shape& shape, const Strides& strides) {
  const auto moves = [&](int axis) { return shape[axis] > 1 && strides[axis] > 0; };
  Shape order = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) order[axis] = axis;
  for (int a = 0; a < shape.rank(); ++a) {
    for (int b = a + 1; moves(a) && b < shape.rank(); ++b) {
      if (moves(b) && strides[static_cast<int>(order[a])] < strides[static_cast<int>(order[b])])
        std::swap(order[a], order[b]);
    }
  }
  return order;
}

Shape broadcast_shapes(std::string_view op, const Shape& a, const Shape& b) {
  Shape result = a.rank() >= b.rank() ? a : b;
  const Shape& shorter = a.rank() >= b.rank() ? b : a;
  for (int axis = 0; axis < shorter.rank(); ++axis) {
    int64_t& size = result[result.rank() - shorter.rank() + axis];
    if (size == 1) size = shorter[axis];
  }
  WEFT_CHECK(broadcasts_to(shorter, result), "{}: shapes {} and {} do not broadcast", op, a, b);
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.rank() <= to.rank() &&
         std::equal(from.begin(), from.end(), to.end() - from.rank(),
                    [](int64_t have, int64_t want) { return have == want || have == 1; });
}

std::string to_string(const Shape& shape) {
  return fmt::format("[{}]", fmt::join(shape.begin(), shape.end(), ", "));
}

}  // namespace weft
