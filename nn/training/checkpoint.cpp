#include <weft/autograd/mode.h>
#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/device/launch.h>
#include <weft/nn/io/crc.h>
#include <weft/nn/io/folder.h>
#include <weft/nn/training/checkpoint.h>
#include <weft/ops/create.h>
#include <weft/ops/in_place.h>
#include <weft/ops/view.h>

#include <algorithm>

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr const char* format_key = "weft.checkpoint";
constexpr const char* format_version = "1";
constexpr const char* checksum_key = "weft.checksum";

/// The CRC-32 of the metadata, and then of each tensor.
class Checksum {
 public:
  explicit Checksum(const Metadata& metadata) {
    for (const auto& [key, value] : metadata) {
      if (key != checksum_key) add(fmt::format("{}={}\n", key, value));
    }
  }

  void add(const std::string& name, const Tensor& tensor) {
    const Tensor values = launch::packed(to(detach(tensor), Device::cpu()));
    add(fmt::format("{}={} {}\n", name, values.dtype(), values.shape()));
    add(std::string_view(reinterpret_cast<const char*>(values.bytes()),
                         values.numel() * size_of(values.dtype())));
  }

  std::string text() const { return fmt::format("{:08x}", crc_); }

 private:
  void add(std::string_view bytes) { crc_ = extend_crc(crc_, bytes); }

  std::uint64_t crc_ = 0;
};

/// A later release's checkpoint must not be taken for a damaged one.
struct OtherFormat : Error {
  using Error::Error;
};

template <class Map>
Map joined(const std::map<std::string, Map>& sections) {
  Map all;
  for (const auto& [section, members] : sections) {
    for (const auto& [name, value] : members) all[fmt::format("{}/{}", section, name)] = value;
  }
  return all;
}

template <class Map>
Map section_of(const Map& all, const std::string& section) {
  Map members;
  for (const auto& [name, value] : all) {
    if (name.starts_with(section + "/")) members[name.substr(section.size() + 1)] = value;
  }
  return members;
}

/// With zeros in front, so that the names sort as the steps do.
std::string file_name(int64_t step) { return fmt::format("step-{:010}.safetensors", step); }

bool is_checkpoint(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with("step-") && name == file_name(std::strtoll(&name[5], nullptr, 10));
}

}  // namespace

std::string checksum_of(const NamedTensors& tensors, const Metadata& metadata) {
  Checksum checksum(metadata);
  for (const auto& [name, tensor] : tensors) checksum.add(name, tensor);
  return checksum.text();
}

Checkpoint::Checkpoint(const fs::path& path)
    : tensors_(StoredTensors::open(path)), metadata_(SafetensorsFile(path).metadata()) {
  WEFT_CHECK(metadata_.contains(format_key), "{} is not a Weft checkpoint", name());
  if (metadata_[format_key] != format_version) {
    throw OtherFormat(fmt::format("{} has format {}, but this release of Weft reads format {}",
                                  name(), metadata_[format_key], format_version));
  }
  Checksum checksum(metadata_);
  for (const auto& [tensor, entry] : tensors_.entries) checksum.add(tensor, entry.read());
  WEFT_CHECK(checksum.text() == metadata_[checksum_key], "{} is damaged: its checksum is wrong",
             name());
}

void Checkpoint::save(const fs::path& folder, int64_t step, const Contents& contents) {
  const NamedTensors tensors = joined(contents.tensors);
  Metadata metadata = joined(contents.metadata);
  metadata.emplace(format_key, format_version);
  metadata[checksum_key] = checksum_of(tensors, metadata);
  save_safetensors(folder / file_name(step), tensors, metadata);
}

void Checkpoint::keep(const fs::path& folder, int64_t count) {
  for (const fs::path& path : list(folder)) {
    if (--count < 0) remove_file(path);
  }
}

std::vector<fs::path> Checkpoint::list(const fs::path& folder) {
  std::vector<fs::path> paths = files_in(folder);
  std::erase_if(paths, std::not_fn(is_checkpoint));
  std::ranges::sort(paths, std::greater());
  return paths;
}

std::optional<Checkpoint> Checkpoint::newest(const fs::path& folder) {
  std::map<fs::path, std::string> damaged;
  std::optional<Checkpoint> whole;
  for (const fs::path& path : list(folder)) {
    const File readable(path);  // one that cannot be opened may well be whole
    try {
      whole.emplace(path);
      break;
    } catch (const OtherFormat&) {
      throw;
    } catch (const Error& error) {
      damaged[path] = error.what();
    }
  }
  WEFT_CHECK(whole || damaged.empty(), "{}, and no earlier checkpoint is whole",
             damaged.rbegin()->second);
  // Under its own name it would count among those to keep, and a whole one would go.
  for (const auto& [path, problem] : damaged) {
    log_warning(fmt::format("{}; setting it aside", problem));
    rename_file(path, path.string() + ".damaged");
  }
  return whole;
}

StoredTensors Checkpoint::tensors(const std::string& section) const {
  return {name(), section_of(tensors_.entries, section)};
}

Metadata Checkpoint::metadata(const std::string& section) const {
  return section_of(metadata_, section);
}

void Checkpoint::read_into(const NamedTensors& destinations, const std::string& section) const {
  const auto stored = tensors(section).entries;
  for (const auto& [tensor, entry] : stored) {
    WEFT_CHECK(destinations.contains(tensor), "{} has {} among its {}, and this run does not",
               name(), tensor, section);
  }
  for (const auto& [tensor, destination] : destinations) {
    WEFT_CHECK(stored.contains(tensor), "{} has no {} among its {}", name(), tensor, section);
    WEFT_CHECK(stored.at(tensor).shape == destination.shape(), "{} has {} of shape {}, not {}",
               name(), tensor, stored.at(tensor).shape, destination.shape());
  }
  const NoGrad no_grad;
  for (const auto& [tensor, destination] : destinations)
    copy_into(destination, to(stored.at(tensor).read(), destination.device()));
}

void load_average(const Params& params, const fs::path& folder, int64_t count) {
  const std::vector<fs::path> paths = Checkpoint::list(folder);
  WEFT_CHECK(!paths.empty(), "{} has no checkpoints", folder.string());
  if (count == 0) count = std::ssize(paths);
  WEFT_CHECK(count >= 1 && count <= std::ssize(paths), "cannot average {} checkpoints: {} has {}",
             count, folder.string(), paths.size());
  const NoGrad no_grad;
  NamedTensors weights, sums;
  for (const auto& [name, master] : params.masters()) {
    weights[name] = zeros_like(master);
    sums[name] = zeros(master.shape(), {DType::F64, master.device()});
  }
  for (int64_t i = 0; i < count; ++i) {
    Checkpoint(paths[i]).read_into(weights, "weights");
    for (auto& [name, total] : sums) total += to(weights[name], DType::F64);
  }
  for (const auto& [name, master] : params.masters())
    copy_into(master, to(sums[name] / static_cast<double>(count), master.dtype()));
  params.masters();  // passes the change on to 16-bit parameters
}

}  // namespace weft
