#include <weft/ops/create.h>
#include <weft/ops/in_place.h>
#include <weft/ops/support.h>

namespace weft {

Tensor full(const Shape& shape, double value, const TensorOptions& options) {
  return observed("full", {}, same_axes, [&] {
    Tensor result = empty(shape, options);
    fill(result, value);
    return result;
  });
}

Tensor zeros(const Shape& shape, const TensorOptions& options) { return full(shape, 0, options); }
Tensor ones(const Shape& shape, const TensorOptions& options) { return full(shape, 1, options); }

Tensor arange(int64_t end, const RangeOptions& options) {
  return observed("arange", {}, no_axes, [&] {
    Tensor result = empty({end}, {options.dtype, options.device, options.pool});
    launch::on(result).layout.fill(
        {result.shape(), result.dtype(), 0, launch::strided_output(result), 1});
    return result;
  });
}

}  // namespace weft
