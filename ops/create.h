#pragma once

#include <weft/core/tensor.h>

namespace weft {

Tensor full(const Shape& shape, double value, const TensorOptions& options = {});
Tensor zeros(const Shape& shape, const TensorOptions& options = {});
Tensor ones(const Shape& shape, const TensorOptions& options = {});
inline Tensor zeros_like(const Tensor& x) { return zeros(x.shape(), x.options()); }
inline Tensor ones_like(const Tensor& x) { return ones(x.shape(), x.options()); }

/// 0, 1, ... up to but not including `end`; i64 unless options are given.
Tensor arange(int64_t end, const TensorOptions& options = {.dtype = DType::I64});

}  // namespace weft
