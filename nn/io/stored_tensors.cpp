#include <weft/nn/io/json.h>
#include <weft/nn/io/safetensors.h>
#include <weft/nn/io/stored_tensors.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/view.h>

#include <memory>
#include <set>

namespace weft {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> shards_in(const fs::path& index) {
  const Json contents = read_json(index);
  const Json& places = member(contents, "weight_map");
  WEFT_CHECK(places.is_object(), "{} has no weight_map", index.string());
  std::set<fs::path> shards;
  for (const Json& shard : places) {
    WEFT_CHECK(shard.is_string() && !fs::path(shard.get<std::string>()).has_parent_path(),
               "{}: {} is not the name of a file beside it", index.string(), shown(shard));
    shards.insert(index.parent_path() / shard.get<std::string>());
  }
  return shards;
}

using SharedFile = std::shared_ptr<const SafetensorsFile>;

/// `add(stored, file)` adds the entries of each shard.
StoredTensors from_shards(const fs::path& path, void (*add)(StoredTensors&, const SharedFile&)) {
  StoredTensors stored{path.string()};
  for (const fs::path& shard : path.extension() == ".json" ? shards_in(path) : std::set{path}) {
    const auto file = std::make_shared<const SafetensorsFile>(shard);
    for (const auto& [name, entry] : file->entries()) {
      WEFT_CHECK(!stored.entries.contains(name), "{}: two shards hold tensor {:.200}", stored.name,
                 name);
    }
    add(stored, file);
  }
  return stored;
}

StoredTensors::Entry int8_entry(const SharedFile& file, const std::string& name) {
  const std::string scales = name + StoredTensors::scales_ending;
  const Shape& shape = file->entries().at(name).shape;
  WEFT_CHECK(shape.rank() == 2 && shape.numel() > 0 && file->entries().contains(scales) &&
                 file->entries().at(scales).shape == Shape{shape[0]},
             "{}: {:.200} is int8, so it must be a matrix, with a scale for each row in {:.200}",
             file->name(), name, scales);
  const auto read_scales = [=] { return to(file->map(scales), DType::F32); };
  const auto read = [=] { return to(file->map(name), DType::F32) * unsqueeze(read_scales(), 1); };
  const auto read_int8 = [=] {
    return StoredTensors::Int8Rows{
        std::reinterpret_pointer_cast<const std::int8_t>(file->map_bytes(name)), read_scales()};
  };
  return {shape, read, read_int8};
}

}  // namespace

StoredTensors StoredTensors::open(const fs::path& path) {
  return from_shards(path, [](StoredTensors& stored, const SharedFile& file) {
    for (const auto& [name, entry] : file->entries()) {
      stored.entries[name] = {entry.shape,
                              [file, name = name] { return file->read(name, Device::cpu()); }};
    }
  });
}

StoredTensors StoredTensors::map_weights(const fs::path& path) {
  return from_shards(path, [](StoredTensors& stored, const SharedFile& file) {
    for (const auto& [name, entry] : file->entries())
      stored.entries[name] = {entry.shape, [file, name = name] { return file->map(name); }};
    for (const auto& [name, entry] : file->entries()) {
      if (entry.dtype != "I8") continue;
      stored.entries[name] = int8_entry(file, name);
      stored.entries.erase(name + scales_ending);
    }
  });
}

}  // namespace weft
