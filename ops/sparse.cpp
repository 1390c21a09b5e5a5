#include <weft/ops/create.h>
#include <weft/ops/sparse.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {

SparseTensor sparse_rows(const Tensor& ids, const Tensor& values, int64_t classes) {
  const Shape& shape = ids.shape();
  const int last = shape.resolve_axis("sparse_rows", -1);
  WEFT_CHECK(values.shape() == shape, "sparse_rows: the ids have shape {}, but the values {}",
             shape, values.shape());
  const Tensor class_ids = packed_indices("sparse_rows", ids, values);
  const Tensor coordinates = empty({shape.rank(), ids.numel()}, class_ids.options());
  for (int axis = 0; axis <= last; ++axis) {
    Strides along_axis = shape;
    for (int i = 0; i <= last; ++i) along_axis[i] = i == axis ? 1 : 0;
    launch::copy(reshape(slice(coordinates, 0, axis, axis + 1), shape),
                 axis == last ? class_ids
                              : arange(shape[axis], class_ids.options()).view(shape, along_axis));
  }
  return {transpose(coordinates), reshape(values, {values.numel()}), shape.with(last, classes)};
}

}  // namespace weft
