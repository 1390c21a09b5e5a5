#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <bit>

namespace weft {

void check_floating(std::string_view op, std::initializer_list<detail::Listed> required,
                    std::initializer_list<detail::Listed> optional) {
  const Tensor& first = *required.begin();
  const auto check = [&](const Tensor& x) {
    WEFT_CHECK(x.defined(), "{}: an input is not defined", op);
    WEFT_CHECK(is_floating(x.dtype()), "{}: needs a floating dtype, not {}", op, x.dtype());
    WEFT_CHECK(x.dtype() == first.dtype(), "{}: the inputs are {} and {}; convert one with to()",
               op, first.dtype(), x.dtype());
    check_same_device(op, first, x);
  };
  for (const Tensor& x : required) check(x);
  for (const Tensor& x : optional) {
    if (x.defined()) check(x);
  }
}

void require(const Tensor& conditions, const char* message) {
  if (conditions.numel() == 0) return;
  launch::on(conditions).index.require({message, min(conditions).data<bool>()});
}

Tensor checked_indices(std::string_view op, const Tensor& indices, const Tensor& beside) {
  WEFT_CHECK(is_integer(indices.dtype()), "{}: indices must be integers, not {}", op,
             indices.dtype());
  check_same_device(op, indices, beside);
  return launch::converted(indices, DType::I64);
}

Tensor packed_indices(std::string_view op, const Tensor& indices, const Tensor& beside) {
  return launch::packed(checked_indices(op, indices, beside));
}

void check_distinct_elements(std::string_view op, const Tensor& x) {
  if (x.is_contiguous()) return;
  const Shape order = memory_order(x.shape(), x.strides());
  int64_t extent = 1;
  for (int i = x.rank() - 1; i >= 0; --i) {
    const int axis = static_cast<int>(order[i]);
    WEFT_CHECK(x.shape()[axis] == 1 || x.strides()[axis] >= extent,
               "{}: the destination, of shape {}, repeats its elements along axis {}", op,
               x.shape(), axis);
    extent += (x.shape()[axis] - 1) * x.strides()[axis];
  }
}

Tensor widened(const Tensor& x) { return x.defined() ? to(x, compute_dtype(x.dtype())) : x; }

Tensor as_number(const Tensor& x) {
  return is_floating(x.dtype()) ? widened(x) : to(x, DType::I64);
}

Tensor reduced_last(std::string_view op, const Tensor& x, const Axes& axes) {
  const unsigned mask = axes.mask(op, x.shape());
  Shape order;
  for (const unsigned reduced : {0, 1}) {
    for (int axis = 0; axis < x.rank(); ++axis) {
      if ((mask >> axis) % 2 == reduced) order.push_back(axis);
    }
  }
  const Tensor moved = launch::permuted(x, order);
  const int first = x.rank() - std::popcount(mask);
  return reshape(moved, {moved.shape().numel(0, first), moved.shape().numel(first)});
}

Tensor as_it_lies(const Tensor& x, int axis, const std::function<Tensor(const Tensor&, int)>& op) {
  const Shape order = memory_order(x.shape(), x.strides());
  if (std::ranges::is_sorted(order)) return op(x, axis);
  const std::vector<int> forth(order.begin(), order.end());
  std::vector<int> back(forth.size());
  for (int i = 0; i < x.rank(); ++i) back[forth[i]] = i;
  return permute(op(permute(x, forth), back[axis]), back);
}

Tensor laid_along(const Tensor& line, const Shape& shape, int axis) {
  Strides strides = shape;
  for (int i = 0; i < shape.rank(); ++i) strides[i] = i == axis ? 1 : 0;
  return line.view(shape, strides);
}

void add_to_view(const Tensor& view, const Tensor& term) {
  const Tensor total = view.is_contiguous() ? view : empty(view.shape(), view.options());
  launch::add(total, view, term);
  if (!total.is(view)) launch::copy(view, total);
}

}  // namespace weft
