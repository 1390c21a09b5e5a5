#include <weft/ops/in_place.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <cmath>

namespace weft {
namespace {

void check_unlinked(std::string_view op, const Tensor& tensor) {
  WEFT_CHECK(!needs_grad(tensor),
             "{}: the tensor of shape {} requires a gradient; detach it, or use NoGrad", op,
             tensor.shape());
}

}  // namespace

void fill(const Tensor& destination, double value) {
  check_unlinked("fill", destination);
  const DType dtype = destination.dtype();
  const double limit = std::ldexp(1, static_cast<int>(8 * size_of(dtype) - 1));
  WEFT_CHECK(is_floating(dtype) || (value >= -limit && value < limit), "fill: {} cannot hold {}",
             dtype, value);
  launch::fill(destination, value);
}

void copy_into(const Tensor& destination, const Tensor& source) {
  check_unlinked("copy_into", destination);
  check_unlinked("copy_into", source);
  const Shape& shape = destination.shape();
  WEFT_CHECK(broadcasts_to(source.shape(), shape), "copy_into: shape {} does not broadcast to {}",
             source.shape(), shape);
  check_distinct_elements("copy_into", destination);
  const bool may_overlap = &source.storage() == &destination.storage();
  launch::copy(destination, may_overlap ? launch::clone(source) : to(source, destination.device()));
}

}  // namespace weft
