#include <weft/core/check.h>
#include <weft/nn/io/elements.h>
#include <weft/nn/io/safetensors.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

namespace weft {
namespace {

using Json = nlohmann::json;

constexpr std::size_t length_size = sizeof(std::uint64_t);
constexpr const char* metadata_key = "__metadata__";

/// Null for a type that Weft cannot read.
const StoredType* type_named(std::string_view name) {
  const auto found = std::ranges::find(stored_types(), name, &StoredType::safetensors);
  return found != stored_types().end() ? &*found : nullptr;
}

std::vector<int64_t> counts_in(const Json& list) {
  const auto is_count = [](const Json& item) {
    return item.is_number_unsigned() && item.get<std::uint64_t>() <= INT64_MAX;
  };
  WEFT_CHECK(list.is_array() && std::ranges::all_of(list, is_count),
             "{:.80} is not a list of sizes", list.dump());
  return list.get<std::vector<int64_t>>();
}

/// With its offset counted from the start of the data.
SafetensorsFile::Entry entry_from(const Json& fields) {
  const std::vector<int64_t> offsets = counts_in(fields.at("data_offsets"));
  WEFT_CHECK(offsets.size() == 2 && offsets[0] <= offsets[1],
             "its data_offsets are not a start and an end");
  SafetensorsFile::Entry entry{
      fields.at("dtype").get<std::string>(), Shape(counts_in(fields.at("shape"))),
      static_cast<std::size_t>(offsets[0]), static_cast<std::size_t>(offsets[1] - offsets[0])};
  const StoredType* type = type_named(entry.dtype);
  const std::size_t needed = stored_size(entry.shape, type != nullptr ? type->size : 1);
  WEFT_CHECK(type == nullptr || needed == entry.size, "{} {} takes {} bytes, not {}", entry.dtype,
             entry.shape, needed, entry.size);
  return entry;
}

/// Calls `take(name, value)` for each member of the header, or `note` for each piece of metadata,
/// and keeps none: so memory does not grow with whatever a header holds.
template <class Take, class Note>
void parse_header(const std::string& text, const Take& take, const Note& note) {
  constexpr int most_parts = 64;
  // The parser's message for a syntax error spells out each of these in 8 bytes, in several copies.
  constexpr int most_controls = 1'000'000;
  WEFT_CHECK(std::ranges::count_if(text, [](unsigned char c) { return c < ' '; }) <= most_controls,
             "its header has more than {} line breaks and other control characters", most_controls);
  using Event = Json::parse_event_t;
  std::string name;
  std::string key;
  int parts = 0;
  const auto on_event = [&](int depth, Event event, const Json& value) {
    const bool opens = event == Event::object_start || event == Event::array_start;
    WEFT_CHECK(depth > 0 || event == Event::object_start || event == Event::object_end,
               "its header is not a JSON object");
    WEFT_CHECK(depth < 3 || !opens, "its header nests more than 3 deep");
    if (depth == 1 && event == Event::key) {
      name = value;
      parts = 0;
    } else if (name == metadata_key && depth > 0) {
      WEFT_CHECK(depth == 1
                     ? event == Event::object_start || event == Event::object_end || value.is_null()
                     : value.is_string(),
                 "its metadata is not a map of strings");
      if (depth == 2 && event == Event::key) key = value;
      if (depth == 2 && event == Event::value) note(key, value);
      return depth == 1;
    } else if (depth == 1 && !opens) {
      take(name, value);
    } else {
      WEFT_CHECK(depth == 0 || ++parts <= most_parts,
                 "the entry of tensor {:.80} has more than {} parts", name, most_parts);
    }
    return depth != 1 || opens || event == Event::key;
  };
  std::ignore = Json::parse(text, on_event);
}

}  // namespace

void save_safetensors(const std::filesystem::path& path,
                      const std::map<std::string, Tensor>& tensors, const Metadata& metadata,
                      const std::set<std::string>& as_int8) {
  nlohmann::json header = nlohmann::json::object();
  if (!metadata.empty()) header[metadata_key] = metadata;
  std::size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    WEFT_CHECK(name != metadata_key, "cannot write {}: the name {} is reserved", path.string(),
               name);
    const StoredType& type =
        as_int8.contains(name) ? *type_named("I8") : stored_type(tensor.dtype());
    const std::size_t size = stored_size(tensor.shape(), type.size);
    header[name] = {{"dtype", type.safetensors},
                    {"shape", std::vector(tensor.shape().begin(), tensor.shape().end())},
                    {"data_offsets", {offset, offset + size}}};
    offset += size;
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const nlohmann::json::exception& error) {
    fail("cannot write {}: {}", path.string(), error.what());
  }
  text.append((8 - text.size() % 8) % 8, ' ');  // aligns the tensors, for readers that map them
  WEFT_CHECK(text.size() <= SafetensorsFile::max_header_size,
             "cannot write {}: its header of {} bytes would be over the limit of {}", path.string(),
             text.size(), SafetensorsFile::max_header_size);

  File::replace(path, [&](const File& file) {
    const auto length = std::bit_cast<std::array<char, length_size>>(std::uint64_t{text.size()});
    file.write({length.data(), length.size()});
    file.write(text);
    for (const auto& [name, tensor] : tensors)
      (as_int8.contains(name) ? write_as_int8 : write_elements)(file, tensor);
  });
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) : file_(path) {
  try {
    read_header();
  } catch (const std::exception& error) {
    fail("{} is not a valid safetensors file: {:.400}", name(), error.what());
  }
}

void SafetensorsFile::read_header() {
  const std::size_t file_size = file_.size();
  WEFT_CHECK(file_size >= length_size, "it has only {} bytes", file_size);
  const std::string start = file_.read_at(0, length_size);
  WEFT_CHECK(!start.starts_with("PK\3\4"),
             "it is a zip archive, as torch.save writes; save the state_dict with "
             "safetensors.torch.save_file");
  WEFT_CHECK(start != "version ", "it is a Git LFS pointer; fetch the file with git lfs pull");
  std::uint64_t header_size = 0;
  std::memcpy(&header_size, start.data(), length_size);
  WEFT_CHECK(header_size <= std::min(max_header_size, file_size - length_size),
             "it has {} bytes and claims a header of {} (the limit is {})", file_size, header_size,
             max_header_size);

  const std::size_t data_start = length_size + header_size;
  const auto take = [&](const std::string& tensor, const Json& fields) {
    WEFT_CHECK(!entries_.contains(tensor), "it names tensor {:.80} twice", tensor);
    try {
      (entries_[tensor] = entry_from(fields)).offset += data_start;
    } catch (const std::exception& error) {
      fail("tensor {:.80}: {}", tensor, error.what());
    }
  };
  parse_header(file_.read_at(length_size, header_size), take,
               [&](const std::string& key, const Json& value) { metadata_[key] = value; });
  check_layout(data_start);
}

/// The tensors must fill the data exactly, so none can be read as more than the file holds.
void SafetensorsFile::check_layout(std::size_t data_start) const {
  std::vector<std::tuple<std::size_t, std::size_t, const std::string*>> ranges;
  ranges.reserve(entries_.size());
  for (const auto& [tensor, entry] : entries_)
    ranges.emplace_back(entry.offset, entry.size, &tensor);
  std::ranges::sort(ranges);
  const std::size_t file_size = file_.size();
  std::size_t end = data_start;
  for (const auto& [offset, size, tensor] : ranges) {
    WEFT_CHECK(offset + size <= file_size, "tensor {:.80} lies past its end; was it cut short?",
               *tensor);
    WEFT_CHECK(offset == end, "tensor {:.80} {}", *tensor,
               offset < end ? "overlaps another" : "comes after a gap");
    end += size;
  }
  WEFT_CHECK(end == file_size, "it has {} bytes after its last tensor", file_size - end);
}

Tensor SafetensorsFile::read(const std::string& tensor_name, Device device) const {
  try {
    WEFT_CHECK(entries_.contains(tensor_name), "there is no such tensor");
    const Entry& entry = entries_.at(tensor_name);
    const StoredType* type = type_named(entry.dtype);
    WEFT_CHECK(type != nullptr, "dtype {:.80} is not supported", entry.dtype);
    return to(read_elements(file_, entry.offset, *type, entry.shape), device);
  } catch (const Error& error) {
    fail("cannot read tensor {:.200} of {}: {}", tensor_name, name(), error.what());
  }
}

std::shared_ptr<char> SafetensorsFile::map_bytes(const std::string& tensor_name) const {
  const Entry& entry = entries_.at(tensor_name);
  return file_.map(entry.offset, entry.size);
}

Tensor SafetensorsFile::map(const std::string& tensor_name) const {
  constexpr std::size_t least_worth_mapping = 64 << 10;
  const auto found = entries_.find(tensor_name);
  const StoredType* type = found != entries_.end() ? type_named(found->second.dtype) : nullptr;
  if (type == nullptr || !is_floating(type->dtype) || found->second.size < least_worth_mapping ||
      found->second.offset % type->size != 0)
    return read(tensor_name, Device::cpu());
  const Shape& shape = found->second.shape;
  const std::shared_ptr<char> bytes = map_bytes(tensor_name);
  return from_memory(bytes.get(), shape, packed_strides(shape), {type->dtype, Device::cpu()},
                     bytes);
}

std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path, Device device) {
  const SafetensorsFile file(path);
  std::map<std::string, Tensor> tensors;
  for (const auto& [name, entry] : file.entries()) tensors[name] = file.read(name, device);
  return tensors;
}

}  // namespace weft
