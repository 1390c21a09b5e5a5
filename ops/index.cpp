#include <weft/ops/create.h>
#include <weft/ops/index.h>
#include <weft/ops/laid_out.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// Indexes the first axis of `table`.
Tensor take_rows(const char* op, const Tensor& table, const Tensor& indices) {
  const Tensor ids = packed_indices(op, indices, table);
  const Tensor rows = launch::packed(table);
  Shape shape = ids.shape();
  for (const int64_t size : table.shape().without(0)) shape.push_back(size);
  const Tensor y = empty(shape, table.options());
  RowIndexArgs args{op,
                    y.dtype(),
                    ids.numel(),
                    table.size(0),
                    table.shape().numel(1),
                    ids.data<int64_t>(),
                    rows.bytes(),
                    y.mutable_bytes()};
  launch::on(y).index.gather_rows(args);

  return record(
      y, {.name = op, .inputs = {table}, .saved = {ids}}, [args](BackwardStep& step) mutable {
        const Tensor dy = launch::converted(step.packed_upstream(), compute_dtype(args.dtype));
        args.dtype = dy.dtype();
        args.ids = step.saved(0).data<int64_t>();
        args.from = dy.bytes();
        args.to = step.running_sum(0).mutable_bytes();
        launch::on(step.upstream()).index.scatter_add_rows(args);
      });
}

/// Gathers from `from` or scatters it, along an axis of a table that has `size` positions there.
void follow(Kernel<AxisIndexArgs> IndexKernels::* kernel, const char* op, int axis, int64_t size,
            const Tensor& ids, const Tensor& from, const Tensor& to) {
  const auto in_three = [axis](const Tensor& x) {
    return reshape(detach(x), {x.shape().numel(0, axis), x.size(axis), x.shape().numel(axis + 1)});
  };
  const Tensor indices = in_three(ids);
  const Tensor source = in_three(from);
  (launch::on(to).index.*kernel)({op, to.dtype(), indices.size(0), indices.size(1), indices.size(2),
                                  size, launch::strided_input(indices),
                                  launch::strided_input(source), to.mutable_bytes()});
}

/// `ids` are i64, and fit.
Tensor gathered(const char* op, const Tensor& x, int axis, const Tensor& ids) {
  const Tensor y = empty(ids.shape(), x.options());
  follow(&IndexKernels::gather, op, axis, x.size(axis), ids, x, y);
  return record(y, {.name = op, .inputs = {x}, .saved = {ids}, .parameters = {{"axis", axis}}},
                [=](BackwardStep& step) {
                  follow(&IndexKernels::scatter_add, op, axis, step.shape(0)[axis], step.saved(0),
                         widened(step.upstream()), step.running_sum(0));
                });
}

Tensor indices_along(const char* op, const Tensor& x, int axis, const Tensor& indices) {
  WEFT_CHECK(indices.rank() == x.rank() && indices.shape().without(axis) == x.shape().without(axis),
             "{}: indices of shape {} must have shape {} except along axis {}; expand them", op,
             indices.shape(), x.shape(), axis);
  return checked_indices(op, indices, x);
}

Tensor selected(const char* op, const Tensor& given, int given_axis, const Tensor& indices) {
  return as_it_lies(given, given_axis, [&](const Tensor& x, int axis) {
    if (axis == 0 && x.is_contiguous()) return take_rows(op, x, indices);
    const Tensor ids = packed_indices(op, indices, x);
    return gathered(op, x, axis, laid_along(ids, x.shape().with(axis, ids.numel()), axis));
  });
}

}  // namespace

Tensor embedding(const Tensor& ids, const Tensor& weight) {
  const auto rule = [](int input, int axis) {
    return input == 0 ? axis - 1 : axis == -1 ? axis : mixed_axis;
  };
  return observed("embedding", {&ids, &weight}, rule, [&] {
    WEFT_CHECK(weight.rank() == 2, "embedding: the weight must be [rows, width], not {}",
               weight.shape());
    if (const LaidOut* laid_out = LaidOut::of(weight); laid_out != nullptr && !needs_grad(weight))
      return laid_out->rows(packed_indices("embedding", ids, weight));
    if (weight.is_contiguous()) return take_rows("embedding", weight, ids);
    return reshape(selected("embedding", weight, 0, flatten(ids)),
                   ids.shape().with_inserted(ids.rank(), weight.size(1)));
  });
}

Tensor index_select(const Tensor& x, int axis, const Tensor& indices) {
  const auto rule = [&](int input, int own) {
    return input == 1 ? from_end(x, axis) : own == from_end(x, axis) ? mixed_axis : own;
  };
  return observed("index_select", {&x, &indices}, rule, [&] {
    WEFT_CHECK(indices.rank() == 1, "index_select: the indices must have one axis, not shape {}",
               indices.shape());
    return selected("index_select", x, x.shape().resolve_axis("index_select", axis), indices);
  });
}

Tensor flip(const Tensor& x, int axis) {
  return observed("flip", {&x}, along(x, axis), [&] {
    const int resolved = x.shape().resolve_axis("flip", axis);
    const Tensor y = launch::empty_like(x, x.dtype());
    const int64_t stride = x.strides()[resolved];
    const int64_t last = std::max<int64_t>(x.size(axis) - 1, 0);
    launch::copy(y, x.view(x.shape(), x.strides().with(resolved, -stride), last * stride));
    return record(y, {.name = "flip", .inputs = {x}, .parameters = {{"axis", resolved}}},
                  [resolved](BackwardStep& step) { step.add(0, flip(step.upstream(), resolved)); });
  });
}

Tensor gather(const Tensor& x, int axis, const Tensor& indices) {
  const auto rule = [&](int input, int own) {
    return input == 0 && own == from_end(x, axis) ? mixed_axis : own;
  };
  return observed("gather", {&x, &indices}, rule, [&] {
    const int resolved = x.shape().resolve_axis("gather", axis);
    return gathered("gather", x, resolved, indices_along("gather", x, resolved, indices));
  });
}

Tensor scatter_add(const Tensor& x, int axis, const Tensor& indices, const Tensor& values) {
  constexpr const char* op = "scatter_add";
  return observed(op, {&x, &indices, &values}, along(x, axis), [&] {
    const int resolved = x.shape().resolve_axis(op, axis);
    const Tensor ids = indices_along(op, x, resolved, indices);
    check_same_device(op, x, values);
    WEFT_CHECK(values.dtype() == x.dtype() && broadcasts_to(values.shape(), ids.shape()),
               "{}: values of {} {} do not fit a tensor of {} and indices of shape {}", op,
               values.dtype(), values.shape(), x.dtype(), ids.shape());
    const Tensor terms = expand(as_number(values), ids.shape());
    const Tensor y = empty(x.shape(), terms.options());
    launch::copy(y, x);
    follow(&IndexKernels::scatter_add, op, resolved, x.size(axis), ids, terms, y);
    record(y,
           {.name = op,
            .inputs = {x, terms},
            .saved = {saved_if(terms.requires_grad(), ids)},
            .parameters = {{"axis", resolved}}},
           [=](BackwardStep& step) {
             if (step.wants(1)) step.add(1, gathered(op, step.upstream(), resolved, step.saved(0)));
             step.add(0, step.upstream());
           });
    return to(y, x.dtype());
  });
}

Tensor one_hot(const Tensor& ids, int64_t classes, DType dtype) {
  return observed(
      "one_hot", {&ids}, [](int, int axis) { return axis - 1; },
      [&] {
        const Tensor places = unsqueeze(checked_indices("one_hot", ids, ids), -1);
        const Tensor one = as_number(ones({}, {dtype, ids.device()}));
        const Tensor y = zeros(places.shape().with(ids.rank(), classes), one.options());
        follow(&IndexKernels::scatter_add, "one_hot", ids.rank(), classes, places,
               expand(one, places.shape()), y);
        return to(y, dtype);
      });
}

}  // namespace weft
