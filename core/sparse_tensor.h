#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// A tensor that is zero except at listed coordinates, in any order. Repeated ones add up.
/// Coordinates are checked against the shape by the op that reads them.
class SparseTensor {
 public:
  /// `coordinates` is [entries, rank] integers, and `values` is [entries].
  SparseTensor(Tensor coordinates, Tensor values, const Shape& shape);

  const Tensor& coordinates() const { return coordinates_; }
  const Tensor& values() const { return values_; }
  const Shape& shape() const { return shape_; }

 private:
  Tensor coordinates_, values_;
  Shape shape_;
};

}  // namespace weft
