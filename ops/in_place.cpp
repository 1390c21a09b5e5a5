#include <weft/ops/destination.h>
#include <weft/ops/fold.h>
#include <weft/ops/in_place.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <cmath>

namespace weft {
namespace {

constexpr std::string_view copy_op = "copy_into";

/// `part_of` gives the view of a tensor like `destination` that is written to.
template <class Part>
Tensor copy_into_part(const Tensor& destination, const Tensor& source, bool keeps_the_rest,
                      const Part& part_of) {
  const Tensor part = part_of(detach(destination));
  WEFT_CHECK(broadcasts_to(source.shape(), part.shape()), "{}: shape {} does not broadcast to {}",
             copy_op, source.shape(), part.shape());
  check_distinct_elements(copy_op, destination);
  WEFT_CHECK(!shows_a_leaf(destination),
             "{}: the tensor of shape {} requires a gradient; detach it, or use NoGrad", copy_op,
             destination.shape());
  if (grad_enabled()) check_history(copy_op, source);
  const bool linked =
      is_floating(destination.dtype()) && (needs_grad(destination) || needs_grad(source));
  Tensor values = &source.storage() == &destination.storage() ? clone(source)
                                                              : to(source, destination.device());
  if (grad_enabled() && (keeps_the_rest || !linked)) check_history(copy_op, destination);
  if (!linked) {
    launch::copy(part, values);
    return destination;
  }
  values = to(values, destination.dtype());
  launch::copy(part, values);
  const Tensor before = take_history(destination);
  return record(destination,
                {.name = copy_op, .inputs = {values, keeps_the_rest ? before : Tensor()}},
                [part_of](BackwardStep& step) {
                  if (!step.wants(1)) return add_reduced(step, 0, part_of(step.upstream()));
                  Tensor rest = step.own_upstream();
                  if (step.wants(0)) add_reduced(step, 0, launch::clone(part_of(rest)));
                  launch::fill(part_of(rest), 0);
                  step.add(1, std::move(rest));
                });
}

}  // namespace

void fill(const Tensor& destination, double value) {
  observed("fill", {&destination}, same_axes, [&] {
    WEFT_CHECK(
        !needs_grad(destination),
        "fill: the tensor of shape {} requires a gradient; detach it, or use NoGrad or copy_into",
        destination.shape());
    if (grad_enabled()) check_history("fill", destination);
    const DType dtype = destination.dtype();
    const double limit = std::ldexp(1, static_cast<int>(8 * size_of(dtype) - 1));
    WEFT_CHECK(!is_integer(dtype) || (value >= -limit && value < limit), "fill: {} cannot hold {}",
               dtype, value);
    const bool as_it_is = destination.is_contiguous();
    launch::fill(as_it_is ? destination
                          : launch::permuted(destination, memory_order(destination.shape(),
                                                                       destination.strides())),
                 value);
    return destination;
  });
}

void copy_into(const Tensor& destination, const Tensor& source) {
  observed(copy_op, {&destination, &source}, same_axes, [&] {
    return copy_into_part(destination, source, false, [](const Tensor& whole) { return whole; });
  });
}

void copy_into(const Tensor& destination, int axis, int64_t begin, const Tensor& source) {
  observed(copy_op, {&destination, &source}, along(destination, axis), [&] {
    const int64_t size = destination.shape()[destination.shape().resolve_axis(copy_op, axis)];
    WEFT_CHECK(
        source.rank() == destination.rank() && begin >= 0 && begin <= size - source.size(axis),
        "{}: shape {} does not fit in {} from position {} of axis {}", copy_op, source.shape(),
        destination.shape(), begin, axis);
    return copy_into_part(destination, source, true,
                          [=, end = begin + source.size(axis)](const Tensor& whole) {
                            return slice(whole, axis, begin, end);
                          });
  });
}

}  // namespace weft
