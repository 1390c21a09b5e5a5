#pragma once

#include <weft/core/tensor.h>

#include <functional>
#include <string_view>

namespace weft {

/// Whether `x` is a leaf that needs a gradient, or a view of one.
bool shows_a_leaf(const Tensor& x);
/// For an op that has written over `x`: returns a handle with x's old link, and starts it anew.
Tensor take_history(const Tensor& x);

/// Where an op with one input puts its result: in the tensor that the caller gave if that has the
/// right shape, and otherwise in a new one. Making it checks all that can go wrong.
class Destination {
 public:
  Destination(std::string_view op, const Tensor& given, const Shape& shape, const Tensor& input);

  bool overlaps_input() const { return &tensor_.storage() == &input_.storage(); }

  /// `kernel` fills contiguous memory of `dtype`, which may be exactly the input's. The tensor
  /// loses its old link.
  void write(DType dtype, const std::function<void(void*)>& kernel);

  const Tensor& tensor() const { return tensor_; }
  /// For the new link: the input's place in the graph, as it was before the write.
  const Tensor& input() const { return input_; }

 private:
  Tensor tensor_, input_;
  bool is_given_;
};

}  // namespace weft
