// A checkpoint is one safetensors file with all that a run needs to go on.
#pragma once

#include <weft/nn/io/safetensors.h>
#include <weft/nn/io/stored_tensors.h>
#include <weft/nn/params/params.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// A CRC-32, as eight hexadecimal digits.
std::string checksum_of(const NamedTensors& tensors, const Metadata& metadata = {});

class Checkpoint {
 public:
  /// Both tensors and metadata are in named sections, such as "weights" or "optimizer".
  struct Contents {
    std::map<std::string, NamedTensors> tensors{};
    std::map<std::string, Metadata> metadata{};
  };

  /// Reads the whole file, and throws unless its checksum is right.
  explicit Checkpoint(const std::filesystem::path& path);

  /// Adds a step's checkpoint to a folder.
  static void save(const std::filesystem::path& folder, int64_t step, const Contents& contents);
  /// Removes all but the newest `count`.
  static void keep(const std::filesystem::path& folder, int64_t count);
  /// A folder's checkpoints, the newest first.
  static std::vector<std::filesystem::path> list(const std::filesystem::path& folder);
  /// The newest that is whole. A damaged one is renamed, with a warning, unless none is whole:
  /// that is an error.
  static std::optional<Checkpoint> newest(const std::filesystem::path& folder);

  const std::string& name() const { return tensors_.name; }
  StoredTensors tensors(const std::string& section) const;
  Metadata metadata(const std::string& section) const;
  /// Changes nothing unless the section has just these names and shapes.
  void read_into(const NamedTensors& destinations, const std::string& section) const;

 private:
  StoredTensors tensors_;
  Metadata metadata_;
};

/// Sets the parameters to the mean of the weights in the folder's last `count` checkpoints, or in
/// all of them for 0.
void load_average(const Params& params, const std::filesystem::path& folder, int64_t count = 0);

}  // namespace weft
