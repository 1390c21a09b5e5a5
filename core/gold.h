#pragma once

#include <weft/core/sparse_tensor.h>
#include <weft/core/tensor.h>

#include <utility>
#include <variant>

namespace weft {

/// The label that marks a row as padding, unless a loss is told another.
inline constexpr int64_t default_ignore_index = -100;

/// What a loss compares its input with. Equal gold gives equal results in all three forms:
///  - class indices: integers, in the input's shape without the class axis
///  - dense values: floating, in the input's shape
///  - sparse values: in the input's shape
/// A row is padding if its index is ignored, or its values are all zero.
class Gold {
 public:
  // Implicit, so that losses take any of the three as it is.
  Gold(Tensor indices_or_values) : form_(std::move(indices_or_values)) {}
  Gold(SparseTensor values) : form_(std::move(values)) {}

  /// One of these two is null.
  const Tensor* tensor() const { return std::get_if<Tensor>(&form_); }
  const SparseTensor* sparse() const { return std::get_if<SparseTensor>(&form_); }

 private:
  std::variant<Tensor, SparseTensor> form_;
};

}  // namespace weft
