#include <weft/nn/io/json.h>
#include <weft/nn/io/safetensors.h>
#include <weft/nn/io/stored_tensors.h>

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

}  // namespace

StoredTensors StoredTensors::open(const fs::path& path) {
  StoredTensors stored{path.string()};
  for (const fs::path& shard : path.extension() == ".json" ? shards_in(path) : std::set{path}) {
    const auto file = std::make_shared<const SafetensorsFile>(shard);
    for (const auto& [name, entry] : file->entries()) {
      WEFT_CHECK(!stored.entries.contains(name), "{}: two shards hold tensor {:.200}", stored.name,
                 name);
      stored.entries[name] = {entry.shape,
                              [file, name = name] { return file->read(name, Device::cpu()); }};
    }
  }
  return stored;
}

}  // namespace weft
