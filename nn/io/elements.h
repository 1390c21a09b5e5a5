// A tensor's elements as files hold them.
#pragma once

#include <weft/core/tensor.h>
#include <weft/nn/io/file.h>

#include <span>

namespace weft {

/// An element type of a file, by its name in each format. Integers that Weft lacks are read as the
/// next wider ones that it has.
struct StoredType {
  std::string_view safetensors, numpy;
  std::size_t size;
  DType dtype;
  bool is_unsigned = false;
};

std::span<const StoredType> stored_types();
const StoredType& stored_type(DType dtype);

/// Throws for a negative size or an overflow.
std::size_t stored_size(const Shape& shape, std::size_t element_size);
/// To the CPU.
Tensor read_elements(const File& file, std::size_t offset, const StoredType& type,
                     const Shape& shape, bool big_endian = false);
/// In row-major order, and little-endian.
void write_elements(const File& file, const Tensor& x);
/// The same, with a byte for each.
void write_as_int8(const File& file, const Tensor& x);

}  // namespace weft
