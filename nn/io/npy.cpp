#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/io/elements.h>
#include <weft/nn/io/npy.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cstring>
#include <sstream>

namespace weft {
namespace {

// The magic, two bytes of version, the header's length in two bytes or from version 2 in four, and
// the header: a Python dict.
constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t max_header_size = 10'000;  // NumPy's own limit

/// What the group of `value` matches after a key of the dict. As in Python, the last one counts.
std::string field(const std::string& header, std::string_view key, std::string_view value) {
  const Pattern pattern(fmt::format(R"((?s)^.*['"]{}['"]\s*:\s*{}.*$)", key, value));
  WEFT_CHECK(pattern.occurs_in(header), "its header has no {} of a plain array", key);
  return pattern.replace_all(header, "$1");
}

Shape shape_in(const std::string& header) {
  std::string sizes = field(header, "shape", R"(\(((?:\s*[0-9]{1,18}L?\s*(?:,|(?=\))))*+)\s*\))");
  std::ranges::replace_if(sizes, [](char c) { return c == ',' || c == 'L'; }, ' ');
  std::istringstream numbers(sizes);
  Shape shape;
  for (int64_t size = 0; numbers >> size;) shape.push_back(size);
  return shape;
}

Tensor read_array(const File& file) {
  const std::size_t file_size = file.size();
  constexpr std::size_t version_end = magic.size() + 2;
  WEFT_CHECK(file_size >= version_end + 4, "it has only {} bytes", file_size);
  const std::string start = file.read_at(0, version_end + 4);
  WEFT_CHECK(!start.starts_with("PK"),
             "it is a zip archive, as numpy.savez writes; unzip it, or use numpy.save");
  WEFT_CHECK(start.starts_with(magic), "it does not begin as one");
  const int version = static_cast<unsigned char>(start[magic.size()]);
  WEFT_CHECK(version >= 1 && version <= 3, "it has format version {}", version);
  const std::size_t header_start = version_end + (version == 1 ? 2 : 4);
  std::uint32_t header_size = 0;
  std::memcpy(&header_size, &start[version_end], header_start - version_end);
  WEFT_CHECK(header_size <= std::min(max_header_size, file_size - header_start),
             "it has {} bytes and claims a header of {} (the limit is {})", file_size, header_size,
             max_header_size);

  const std::string header = file.read_at(header_start, header_size);
  const std::string description = field(header, "descr", R"(['"]([<>|=][^'"]{1,32})['"])");
  const auto type = std::ranges::find(stored_types(), description.substr(1), &StoredType::numpy);
  WEFT_CHECK(type != stored_types().end(), "dtype {} is not supported", description);
  const Shape shape = shape_in(header);
  const std::size_t data_start = header_start + header_size;
  const std::size_t needed = stored_size(shape, type->size);
  WEFT_CHECK(needed == file_size - data_start, "{} {} takes {} bytes, but it has {}{}", description,
             shape, needed, file_size - data_start,
             needed > file_size - data_start ? "; was it cut short?" : "");

  const bool big_endian = description[0] == '>';
  if (field(header, "fortran_order", R"((True|False)\b)") == "False")
    return read_elements(file, data_start, *type, shape, big_endian);
  Shape backwards;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) backwards.push_back(axis);
  const Tensor stored =
      read_elements(file, data_start, *type, shape.permuted(backwards), big_endian);
  return contiguous(stored.view(shape, stored.strides().permuted(backwards)));
}

}  // namespace

void save_npy(const std::filesystem::path& path, const Tensor& x) {
  const DType dtype = x.dtype() == DType::BF16 ? DType::F32 : x.dtype();
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  dtype == DType::Bool ? '|' : '<', stored_type(dtype).numpy,
                  fmt::join(x.shape().begin(), x.shape().end(), ", "), x.rank() == 1 ? "," : "");
  constexpr std::size_t alignment = 64;
  header.append(alignment - 1 - (magic.size() + 4 + header.size()) % alignment, ' ')
      .push_back('\n');
  File::replace(path, [&](const File& file) {
    file.write(
        std::string(magic) +
        std::string{1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)} +
        header);
    write_elements(file, to(x, dtype));
  });
}

Tensor load_npy(const std::filesystem::path& path, Device device) {
  const File file(path);
  Tensor x;
  try {
    x = read_array(file);
  } catch (const Error& error) {
    fail("cannot read {} as a .npy file: {}", file.name(), error.what());
  }
  return to(x, device);
}

}  // namespace weft
