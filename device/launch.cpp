#include <weft/device/launch.h>

namespace weft::launch {

Strides broadcast_strides(const Tensor& x, const Shape& shape) {
  const Shape& own = x.shape();
  if (own == shape) return x.strides();
  Strides strides = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const int own_axis = axis - (shape.rank() - own.rank());
    strides[axis] = own_axis >= 0 && own[own_axis] != 1 ? x.strides()[own_axis] : 0;
  }
  return strides;
}

Tensor empty_in_order(const Shape& shape, const Shape& order, const TensorOptions& options) {
  const Tensor block = empty(shape.permuted(order), options);
  return block.view(shape, block.strides().unpermuted(order));
}

Tensor empty_like(const Tensor& x, DType dtype) {
  if (x.is_contiguous()) return empty(x.shape(), {dtype, x.device()});
  return empty_in_order(x.shape(), memory_order(x.shape(), x.strides()), {dtype, x.device()});
}

void fill(const Tensor& to, double value) {
  on(to).layout.fill({to.shape(), to.dtype(), value, strided_output(to)});
}

void copy(const Tensor& to, const Tensor& from) {
  on(to).layout.copy(
      {to.shape(), from.dtype(), to.dtype(), strided_input(from, to.shape()), strided_output(to)});
}

Tensor clone(const Tensor& x) {
  Tensor result = empty(x.shape(), x.options());
  copy(result, x);
  return result;
}

Tensor packed(const Tensor& x) { return !x.defined() || x.is_contiguous() ? x : clone(x); }

Tensor converted(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Tensor result = empty(x.shape(), {dtype, x.device()});
  copy(result, x);
  return result;
}

void add(const Tensor& to, const Tensor& a, const Tensor& b) {
  const Shape& shape = to.shape();
  on(to).elementwise.binary(BinaryOp::Add, {shape,
                                            compute_dtype(to.dtype()),
                                            {map_operand(a, shape), map_operand(b, shape)},
                                            to.dtype(),
                                            {output(to)}});
}

}  // namespace weft::launch
