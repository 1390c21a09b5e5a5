#pragma once

#include <weft/core/sparse_tensor.h>

namespace weft {

/// `coordinates` is [entries, rank], one entry a row, and `values` is [entries].
inline SparseTensor sparse(const Tensor& coordinates, const Tensor& values, const Shape& shape) {
  return {coordinates, values, shape};
}

/// [..., classes], from the `ids` and `values` [..., k] of each row's entries, as topk gives them.
SparseTensor sparse_rows(const Tensor& ids, const Tensor& values, int64_t classes);

/// [m, k] times [k, n]. Both the values and `dense` may need a gradient.
Tensor matmul(const SparseTensor& matrix, const Tensor& dense);

}  // namespace weft
