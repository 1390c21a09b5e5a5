#pragma once

#include <weft/core/tensor.h>

namespace weft {

Tensor full(const Shape& shape, double value, const TensorOptions& options = {});
Tensor zeros(const Shape& shape, const TensorOptions& options = {});
Tensor ones(const Shape& shape, const TensorOptions& options = {});
inline Tensor zeros_like(const Tensor& x) { return zeros(x.shape(), x.options()); }
inline Tensor ones_like(const Tensor& x) { return ones(x.shape(), x.options()); }

/// TensorOptions, but for the default dtype.
struct RangeOptions {
  DType dtype = DType::I64;
  Device device = default_device();
  MemoryPool* pool = nullptr;
};

/// 0, 1, ... up to but not including `end`.
Tensor arange(int64_t end, const RangeOptions& options = {});
Tensor arange(int64_t end, const std::same_as<TensorOptions> auto& options) {
  return arange(end, {options.dtype, options.device, options.pool});
}

}  // namespace weft
