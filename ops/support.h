// What the files that define ops have in common. Not for public headers.
#pragma once

#include <weft/autograd/backward_step.h>
#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/device/launch.h>
#include <weft/ops/axis_rules.h>

namespace weft {

/// Throws unless all of `required`, and those of `optional` that are defined, have one floating
/// dtype and one device.
void check_floating(std::string_view op, std::initializer_list<detail::Listed> required,
                    std::initializer_list<detail::Listed> optional = {});

inline void check_same_device(std::string_view op, const Tensor& a, const Tensor& b) {
  WEFT_CHECK(a.device() == b.device(), "{}: the inputs are on {} and on {}", op, a.device(),
             b.device());
}

/// Throws `message` unless every element of the bool tensor is true; on a GPU, at the next wait.
void require(const Tensor& conditions, const char* message);

/// Integer `indices` as i64, which must be on the device of `beside`.
Tensor checked_indices(std::string_view op, const Tensor& indices, const Tensor& beside);
/// The same, contiguous.
Tensor packed_indices(std::string_view op, const Tensor& indices, const Tensor& beside);

/// Throws if writing to `x` would write some element twice.
void check_distinct_elements(std::string_view op, const Tensor& x);

inline TensorOptions compute_options(const Tensor& x) {
  return {compute_dtype(x.dtype()), x.device()};
}
/// In its compute dtype; undefined stays undefined.
Tensor widened(const Tensor& x);

/// As the kernels that take any number have it: in its compute dtype, or in i64.
Tensor as_number(const Tensor& x);

/// A matrix with a row for each result of a reduction over `axes`, outside the graph.
Tensor reduced_last(std::string_view op, const Tensor& x, const Axes& axes);

/// `op(x, axis)`, for an op that keeps the rank. A permuted tensor is given to it with its axes in
/// their order in memory, so that it needs no transposing.
Tensor as_it_lies(const Tensor& x, int axis, const std::function<Tensor(const Tensor&, int)>& op);

/// A view of `shape` that has the elements of contiguous `line` along `axis`, and repeats them
/// along the others. It is outside the graph.
Tensor laid_along(const Tensor& line, const Shape& shape, int axis);

/// Adds `term` to a view of a gradient.
void add_to_view(const Tensor& view, const Tensor& term);

/// For a link's saved tensors: keeps `tensor` alive only if it will be read.
inline Tensor saved_if(bool needed, const Tensor& tensor) { return needed ? tensor : Tensor(); }

}  // namespace weft
