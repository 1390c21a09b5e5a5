// From tensors to kernel arguments, and the few launches that the backward engine needs too.
// Nothing here checks arguments or records a link.
#pragma once

#include <weft/core/tensor.h>
#include <weft/device/backend.h>

namespace weft::launch {

inline const Backend& on(const Tensor& tensor) { return backend(tensor.device()); }

/// Null for a tensor that is not defined.
inline const void* input(const Tensor& x) { return x.defined() ? x.bytes() : nullptr; }
inline void* output(const Tensor& x) { return x.defined() ? x.mutable_bytes() : nullptr; }

/// The strides with which `x` reads as if it had the shape that it broadcasts to.
Strides broadcast_strides(const Tensor& x, const Shape& shape);

inline StridedInput strided_input(const Tensor& x, const Shape& shape) {
  return {x.bytes(), broadcast_strides(x, shape)};
}
inline StridedInput strided_input(const Tensor& x) { return {x.bytes(), x.strides()}; }
inline StridedOutput strided_output(const Tensor& x) { return {x.mutable_bytes(), x.strides()}; }
inline MapOperand map_operand(const Tensor& x, const Shape& shape) {
  return {x.bytes(), x.dtype(), broadcast_strides(x, shape)};
}

inline Tensor permuted(const Tensor& x, const Shape& order) {
  return x.view(x.shape().permuted(order), x.strides().permuted(order));
}
/// With no gaps, and its axes laid out from `order[0]`, the slowest, to the fastest.
Tensor empty_in_order(const Shape& shape, const Shape& order, const TensorOptions& options);
/// With no gaps, and its axes in the order in which those of `x` lie in memory.
Tensor empty_like(const Tensor& x, DType dtype);

void fill(const Tensor& to, double value);
/// Broadcasts and converts `from` as needed.
void copy(const Tensor& to, const Tensor& from);
/// A contiguous copy.
Tensor clone(const Tensor& x);
/// `x` itself if it is contiguous or not defined, and otherwise a contiguous copy.
Tensor packed(const Tensor& x);
/// `x` itself if it has this dtype, and otherwise a contiguous copy that does.
Tensor converted(const Tensor& x, DType dtype);
/// a + b, for equal shapes, into contiguous `to`, which may be either.
void add(const Tensor& to, const Tensor& a, const Tensor& b);

}  // namespace weft::launch
