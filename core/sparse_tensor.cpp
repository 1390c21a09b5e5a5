#include <weft/core/check.h>
#include <weft/core/sparse_tensor.h>

#include <utility>

namespace weft {

SparseTensor::SparseTensor(Tensor coordinates, Tensor values, const Shape& shape)
    : coordinates_(std::move(coordinates)), values_(std::move(values)), shape_(shape) {
  WEFT_CHECK(is_integer(coordinates_.dtype()) && is_floating(values_.dtype()),
             "sparse: needs integer coordinates and floating values, not {} and {}",
             coordinates_.dtype(), values_.dtype());
  WEFT_CHECK(values_.rank() == 1 && coordinates_.shape() == Shape({values_.numel(), shape.rank()}),
             "sparse: shape {} needs coordinates [entries, {}] and values [entries], not {} and {}",
             shape, shape.rank(), coordinates_.shape(), values_.shape());
}

}  // namespace weft
