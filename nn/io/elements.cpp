#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/nn/io/elements.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <bit>

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little, "files are written as memory is");

constexpr StoredType types[] = {
    {"F32", "f4", 4, DType::F32},       {"F64", "f8", 8, DType::F64},
    {"F16", "f2", 2, DType::F16},       {"BF16", "", 2, DType::BF16},
    {"I32", "i4", 4, DType::I32},       {"I64", "i8", 8, DType::I64},
    {"BOOL", "b1", 1, DType::Bool},     {"I8", "i1", 1, DType::I32},
    {"I16", "i2", 2, DType::I32},       {"U8", "u1", 1, DType::I32, true},
    {"U16", "u2", 2, DType::I32, true}, {"U32", "u4", 4, DType::I64, true}};

/// Turns the `count` stored elements at the start of `memory` into To, from the back.
template <class From, class To>
void widen(char* memory, int64_t count) {
  for (int64_t i = count - 1; i >= 0; --i) {
    From stored{};
    std::copy_n(memory + i * sizeof(From), sizeof(From), reinterpret_cast<char*>(&stored));
    reinterpret_cast<To*>(memory)[i] =
        static_cast<To>(stored);  // NOLINT(bugprone-signed-char-misuse)
  }
}

}  // namespace

std::span<const StoredType> stored_types() { return types; }
const StoredType& stored_type(DType dtype) {
  return *std::ranges::find(types, dtype, &StoredType::dtype);
}

std::size_t stored_size(const Shape& shape, std::size_t element_size) {
  int64_t bound = sizeof(double);  // the widest that an element becomes
  for (const int64_t size : shape) {
    WEFT_CHECK(size >= 0 && !__builtin_mul_overflow(bound, std::max<int64_t>(size, 1), &bound),
               "no tensor can have shape {}", shape);
  }
  return shape.numel() * element_size;
}

Tensor read_elements(const File& file, std::size_t offset, const StoredType& type,
                     const Shape& shape, bool big_endian) {
  Tensor x = empty(shape, {type.dtype, Device::cpu()});
  char* memory = reinterpret_cast<char*>(x.mutable_bytes());
  const std::size_t size = stored_size(shape, type.size);
  file.read_at(offset, {memory, size});
  for (std::size_t at = 0; big_endian && at < size; at += type.size)
    std::reverse(memory + at, memory + at + type.size);
  if (type.dtype == DType::Bool) {
    widen<std::uint8_t, bool>(memory, x.numel());  // any byte but 0 is true
  } else if (type.size == 1) {
    (type.is_unsigned ? widen<std::uint8_t, std::int32_t>
                      : widen<std::int8_t, std::int32_t>)(memory, x.numel());
  } else if (type.size == 2 && is_integer(type.dtype)) {
    (type.is_unsigned ? widen<std::uint16_t, std::int32_t>
                      : widen<std::int16_t, std::int32_t>)(memory, x.numel());
  } else if (type.is_unsigned) {
    widen<std::uint32_t, int64_t>(memory, x.numel());
  }
  return x;
}

void write_elements(const File& file, const Tensor& x) {
  const Tensor packed = contiguous(to(detach(x), Device::cpu()));
  file.write(
      {reinterpret_cast<const char*>(packed.bytes()), stored_size(x.shape(), size_of(x.dtype()))});
}

void write_as_int8(const File& file, const Tensor& x) {
  const std::vector<std::int32_t> numbers = x.to_vector<std::int32_t>();
  WEFT_CHECK(std::ranges::all_of(numbers, [](int n) { return n >= INT8_MIN && n <= INT8_MAX; }),
             "cannot write {}: a number does not fit int8", file.name());
  file.write(std::string(numbers.begin(), numbers.end()));
}

}  // namespace weft
