#include <weft/ops/reduce.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {

void check_same_device(std::string_view op, const Tensor& a, const Tensor& b) {
  WEFT_CHECK(a.device() == b.device(), "{}: the inputs are on {} and on {}", op, a.device(),
             b.device());
}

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

void add_to_view(const Tensor& view, const Tensor& term) {
  const Tensor total = view.is_contiguous() ? view : empty(view.shape(), view.options());
  launch::add(total, view, term);
  if (!total.is(view)) launch::copy(view, total);
}

void fold_to(Output to, const Shape& shape, const Tensor& x, Fold fold) {
  Shape kept = shape;
  while (kept.rank() < x.rank()) kept = kept.with_inserted(0, 1);
  Tensor partial = x;
  if (!x.is_contiguous()) {
    // A permuted tensor is folded as it lies, if that leaves the results in their order.
    const Shape order = memory_order(x.shape(), x.strides());
    const bool keeps_order =
        x.view(kept.permuted(order), packed_strides(kept).permuted(order)).is_contiguous();
    partial = launch::packed(keeps_order ? launch::permuted(x, order) : x);
    if (keeps_order) kept = kept.permuted(order);
  }
  Shape sizes = partial.shape();
  // Each pass takes one run of neighbouring axes; the last writes to the destination.
  for (int first = 0;;) {
    while (first < sizes.rank() && sizes[first] == kept[first]) ++first;
    int last = first;
    while (last < sizes.rank() && kept[last] == 1) ++last;
    FoldArgs args{
        partial.dtype(), fold, sizes.numel(0, first), sizes.numel(first, last), sizes.numel(last),
        partial.bytes(), to};
    for (; first < last; ++first) sizes[first] = 1;
    const bool done = sizes == kept;
    const Tensor next = done ? Tensor() : empty(sizes, compute_options(x));
    if (!done) args.result = {next.mutable_bytes()};
    launch::on(x).reduce.fold(args);
    if (done) return;
    partial = next;
    if (fold == Fold::SumOfSquares) fold = Fold::Sum;
  }
}

void add_reduced(BackwardStep& step, int input, Tensor gradient) {
  if (!step.wants(input)) return;
  if (gradient.shape() == step.shape(input)) return step.add(input, std::move(gradient));
  fold_to(step.wide_output(input), step.shape(input), gradient);
}

}  // namespace weft
