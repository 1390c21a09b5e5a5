#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

void check_same_device(std::string_view op, const Tensor& a, const Tensor& b) {
  WEFT_CHECK(a.device() == b.device(), "{}: the inputs are on {} and on {}", op, a.device(),
             b.device());
}

}  // namespace

void check_floating(std::string_view op, std::initializer_list<Tensor> required,
                    std::initializer_list<Tensor> optional) {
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

Tensor packed_indices(std::string_view op, const Tensor& indices, const Tensor& beside) {
  WEFT_CHECK(!is_floating(indices.dtype()), "{}: indices must be integers, not {}", op,
             indices.dtype());
  check_same_device(op, indices, beside);
  return launch::packed(to(indices, DType::I64));
}

void check_distinct_elements(std::string_view op, const Tensor& x) {
  for (int axis = 0; axis < x.rank(); ++axis) {
    WEFT_CHECK(x.shape()[axis] <= 1 || x.strides()[axis] != 0,
               "{}: the destination, of shape {}, repeats its elements along axis {}", op,
               x.shape(), axis);
  }
}

Tensor widened(const Tensor& x) { return x.defined() ? to(x, compute_dtype(x.dtype())) : x; }

Tensor move_axis_last(Tensor x, int axis) {
  for (; axis + 1 < x.rank(); ++axis) x = transpose(x, axis, axis + 1);
  return x;
}

void sum_to(Output to, const Shape& shape, const Tensor& x) {
  Tensor partial = launch::packed(x);
  Shape sizes = x.shape();
  const int leading = sizes.rank() - shape.rank();
  const auto kept = [&](int axis) { return axis < leading ? 1 : shape[axis - leading]; };
  // Each pass takes one run of neighbouring axes; the last writes to the destination.
  for (int first = 0;;) {
    while (first < sizes.rank() && sizes[first] == kept(first)) ++first;
    int last = first;
    while (last < sizes.rank() && kept(last) == 1) ++last;
    SumArgs args{partial.dtype(),   sizes.numel(0, first), sizes.numel(first, last),
                 sizes.numel(last), partial.bytes(),       to};
    for (; first < last; ++first) sizes[first] = 1;
    bool done = true;
    for (int axis = last; axis < sizes.rank(); ++axis) done = done && sizes[axis] == kept(axis);
    const Tensor next = done ? Tensor() : empty(sizes, compute_options(x));
    if (!done) args.sum = {next.mutable_bytes()};
    launch::on(x).reduce.sum(args);
    if (done) return;
    partial = next;
  }
}

void add_reduced(BackwardStep& step, int input, Tensor gradient) {
  if (!step.wants(input)) return;
  if (gradient.shape() == step.shape(input)) return step.add(input, std::move(gradient));
  sum_to(step.wide_output(input), step.shape(input), gradient);
}

}  // namespace weft
