#include "ops/op_inputs.h"

using reference::Array;

Array random_array(const reference::Index& shape, bool positive, std::mt19937& random) {
  return reference::generate(shape, [&](const auto&) {
    const float size = std::uniform_real_distribution(0.2F, 2.0F)(random);
    return positive || random() % 2 == 0 ? size : -size;
  });
}

Arrays random_inputs(const OpCase& test, std::mt19937& random) {
  Arrays inputs;
  for (const auto& shape : test.shapes)
    inputs.push_back(random_array(shape, test.positive, random));
  return inputs;
}

Tensor as_tensor(const Array& array, DType dtype, Layout layout) {
  const Shape shape(array.shape);
  const int last = shape.rank() - 1;
  Tensor tensor = empty(shape, {dtype});
  if (last >= 1 && layout == Layout::Transposed) {
    tensor = transpose(empty(transpose(tensor).shape(), {dtype}));
  } else if (last >= 0 && layout == Layout::Padded) {
    tensor = slice(full(shape.with(last, shape[last] + 3), not_a_number, {dtype}), last, 1, -2);
  } else if (layout == Layout::Spaced) {
    Strides strides = tensor.strides();
    for (int axis = 0; axis <= last; ++axis) strides[axis] *= 2;
    tensor = full({2 * shape.numel()}, not_a_number, {dtype}).view(shape, strides);
  }
  copy_into(tensor, from_values(array.values, shape));
  return tensor;
}

Tensors as_leaves(const Arrays& arrays, DType dtype, Layout layout) {
  Tensors tensors;
  for (const Array& array : arrays)
    tensors.push_back(as_tensor(array, dtype, layout).require_grad());
  return tensors;
}

bool is_small(const Arrays& inputs) {
  std::size_t count = 0;
  for (const Array& array : inputs) count += array.values.size();
  return count < 600;
}

double tolerance(DType dtype, const Arrays& inputs) {
  return (dtype == DType::F32 ? 1e-5 : 1e-13) * (is_small(inputs) ? 1 : 50);
}
