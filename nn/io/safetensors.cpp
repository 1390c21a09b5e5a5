#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/nn/io/safetensors.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

constexpr std::size_t length_size = sizeof(std::uint64_t);
constexpr std::size_t max_header_size = 100'000'000;  // the format's own limit
constexpr int max_header_depth = 3;
constexpr const char* metadata_key = "__metadata__";

const std::map<DType, std::string>& dtype_names() {
  static const std::map<DType, std::string> names = {{DType::F32, "F32"}, {DType::F64, "F64"},
                                                     {DType::F16, "F16"}, {DType::BF16, "BF16"},
                                                     {DType::I32, "I32"}, {DType::I64, "I64"}};
  return names;
}

std::size_t byte_size(const Tensor& tensor) { return tensor.numel() * size_of(tensor.dtype()); }

}  // namespace

void save_safetensors(const std::filesystem::path& path,
                      const std::map<std::string, Tensor>& tensors, const Metadata& metadata) {
  nlohmann::json header = nlohmann::json::object();
  if (!metadata.empty()) header[metadata_key] = metadata;
  std::size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    WEFT_CHECK(name != metadata_key, "cannot write {}: the name {} is reserved", path.string(),
               name);
    header[name] = {{"dtype", dtype_names().at(tensor.dtype())},
                    {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())},
                    {"data_offsets", {offset, offset + byte_size(tensor)}}};
    offset += byte_size(tensor);
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const nlohmann::json::exception& error) {
    fail("cannot write {}: {}", path.string(), error.what());
  }
  text.append((8 - text.size() % 8) % 8, ' ');  // aligns the tensors, for readers that map them

  File::replace(path, [&](const File& file) {
    const auto length = std::bit_cast<std::array<char, length_size>>(std::uint64_t{text.size()});
    file.write({length.data(), length.size()});
    file.write(text);
    for (const auto& [name, tensor] : tensors) {
      const Tensor packed = contiguous(to(detach(tensor), Device::cpu()));
      file.write({reinterpret_cast<const char*>(packed.bytes()), byte_size(packed)});
    }
  });
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : file_(path) {
  try {
    read_header();
  } catch (const std::exception& error) {
    fail("{} is not a valid safetensors file: {}", name(), error.what());
  }
}

void SafetensorsFile::read_header() {
  const std::size_t file_size = file_.size();
  WEFT_CHECK(file_size >= length_size, "it has only {} bytes", file_size);
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, file_.read_at(0, length_size).data(), length_size);
  WEFT_CHECK(header_size <= std::min(max_header_size, file_size - length_size),
             "it has {} bytes and claims a header of {} (the limit is {})", file_size, header_size,
             max_header_size);
  const auto limit_depth = [](int depth, auto&&...) {
    WEFT_CHECK(depth <= max_header_depth, "its header nests more than {} deep", max_header_depth);
    return true;
  };
  const auto header = nlohmann::json::parse(file_.read_at(length_size, header_size), limit_depth);
  WEFT_CHECK(header.is_object(), "its header is not a JSON object");

  const std::size_t data_start = length_size + header_size;
  for (const auto& [key, value] : header.items()) {
    if (key == metadata_key) {
      if (!value.is_null()) metadata_ = value.get<Metadata>();
      continue;
    }
    const auto [begin, end] = value.at("data_offsets").get<std::array<std::size_t, 2>>();
    WEFT_CHECK(begin <= end && end <= file_size - data_start,
               "tensor {} lies past its end; was it cut short?", key);
    entries_[key] = {value.at("dtype").get<std::string>(),
                     Shape(value.at("shape").get<std::vector<int64_t>>()), data_start + begin,
                     end - begin};
  }
}

Tensor SafetensorsFile::read(const std::string& tensor_name, Device device) const {
  try {
    WEFT_CHECK(entries_.contains(tensor_name), "there is no such tensor");
    const Entry& entry = entries_.at(tensor_name);
    const auto dtype = std::ranges::find_if(
        dtype_names(), [&](const auto& known) { return known.second == entry.dtype; });
    WEFT_CHECK(dtype != dtype_names().end(), "dtype {} is not supported", entry.dtype);
    const std::string bytes = file_.read_at(entry.offset, entry.size);
    return from_bytes(std::as_bytes(std::span(bytes)), entry.shape, {dtype->first, device});
  } catch (const Error& error) {
    fail("cannot read tensor {} of {}: {}", tensor_name, name(), error.what());
  }
}

}  // namespace weft
