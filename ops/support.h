// What the files that define ops have in common. Not for public headers.
#pragma once

#include <weft/autograd/backward_step.h>
#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/device/launch.h>

namespace weft {

/// Throws unless all of `required`, and those of `optional` that are defined, have one floating
/// dtype and one device.
void check_floating(std::string_view op, std::initializer_list<Tensor> required,
                    std::initializer_list<Tensor> optional = {});

/// Integer `indices` as kernels take them: contiguous i64, on the device of `beside`.
Tensor packed_indices(std::string_view op, const Tensor& indices, const Tensor& beside);

/// Throws if writing to `x` would write some element twice.
void check_distinct_elements(std::string_view op, const Tensor& x);

inline TensorOptions compute_options(const Tensor& x) {
  return {compute_dtype(x.dtype()), x.device()};
}
/// In its compute dtype; undefined stays undefined.
Tensor widened(const Tensor& x);

/// A view in which the other axes keep their order.
Tensor move_axis_last(Tensor x, int axis);

/// For a link's saved tensors: keeps `tensor` alive only if it will be read.
inline Tensor saved_if(bool needed, const Tensor& tensor) { return needed ? tensor : Tensor(); }

/// Sums `x` over the axes along which `shape` was broadcast to it, into its compute dtype.
void sum_to(Output to, const Shape& shape, const Tensor& x);

/// Gives an input that the op broadcast its share of `gradient`.
void add_reduced(BackwardStep& step, int input, Tensor gradient);

}  // namespace weft
