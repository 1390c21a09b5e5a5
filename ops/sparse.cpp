#include <weft/ops/create.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/index.h>
#include <weft/ops/reduce.h>
#include <weft/ops/sparse.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

constexpr const char* product_op = "sparse matmul";

/// to[rows[i]] += values[i] from[columns[i]]
void add_products(const Tensor& to, const Tensor& rows, const Tensor& values, const Tensor& from,
                  const Tensor& columns) {
  launch::on(to).index.scatter_add_rows(
      {product_op, to.dtype(), rows.numel(), to.size(0), to.size(1), rows.data<int64_t>(),
       launch::packed(from).bytes(), to.mutable_bytes(), launch::packed(values).bytes(),
       columns.data<int64_t>(), from.size(0)});
}

void product_backward(BackwardStep& step) {
  const Tensor& rows = step.saved(0);
  const Tensor& columns = step.saved(1);
  if (step.wants(0))
    step.add(
        0,
        sum(index_select(step.upstream(), 0, rows) * index_select(step.saved(3), 0, columns), 1));
  if (step.wants(1))
    add_products(step.running_sum(1), columns, step.saved(2), step.upstream(), rows);
}

}  // namespace

SparseTensor sparse_rows(const Tensor& ids, const Tensor& values, int64_t classes) {
  const Shape& shape = ids.shape();
  const int last = shape.resolve_axis("sparse_rows", -1);
  WEFT_CHECK(values.shape() == shape, "sparse_rows: the ids have shape {}, but the values {}",
             shape, values.shape());
  const Tensor class_ids = packed_indices("sparse_rows", ids, values);
  const Tensor coordinates = empty({shape.rank(), ids.numel()}, class_ids.options());
  for (int axis = 0; axis <= last; ++axis) {
    launch::copy(reshape(slice(coordinates, 0, axis, axis + 1), shape),
                 axis == last ? class_ids
                              : laid_along(arange(shape[axis], class_ids.options()), shape, axis));
  }
  return {transpose(coordinates), reshape(values, {values.numel()}), shape.with(last, classes)};
}

Tensor matmul(const SparseTensor& matrix, const Tensor& dense) {
  const auto rule = [](int input, int axis) {
    return input == 0 && axis == -1 ? axis : mixed_axis;
  };
  return observed(product_op, {&dense, &matrix.values(), &matrix.coordinates()}, rule, [&] {
    check_floating(product_op, {matrix.values(), dense});
    const Shape& shape = matrix.shape();
    WEFT_CHECK(shape.rank() == 2 && dense.rank() == 2 && shape[1] == dense.size(0),
               "{}: cannot multiply shapes {} and {}", product_op, shape, dense.shape());
    const Tensor rows = packed_indices(product_op, select(matrix.coordinates(), 1, 0), dense);
    const Tensor columns = packed_indices(product_op, select(matrix.coordinates(), 1, 1), dense);
    const Tensor values = widened(matrix.values());
    const Tensor wide = widened(dense);
    const Tensor y = zeros({shape[0], dense.size(1)}, wide.options());
    add_products(y, rows, values, wide, columns);
    record(y,
           {.name = product_op,
            .inputs = {values, wide},
            .saved = {rows, columns, saved_if(wide.requires_grad(), values),
                      saved_if(values.requires_grad(), wide)}},
           product_backward);
    return to(y, dense.dtype());
  });
}

}  // namespace weft
