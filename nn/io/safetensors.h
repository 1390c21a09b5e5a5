// The safetensors format: an 8-byte length, a JSON header of that length, and the tensors' bytes.
#pragma once

#include <weft/core/tensor.h>
#include <weft/nn/io/file.h>

#include <filesystem>
#include <map>
#include <set>
#include <string>

namespace weft {

using Metadata = std::map<std::string, std::string>;
using NamedTensors = std::map<std::string, Tensor>;

/// Replaces the file only once the new one is whole. The tensors named in `as_int8` hold whole
/// numbers from -128 to 127, which are written as bytes.
void save_safetensors(const std::filesystem::path& path,
                      const std::map<std::string, Tensor>& tensors, const Metadata& metadata = {},
                      const std::set<std::string>& as_int8 = {});

/// All the tensors of a file.
std::map<std::string, Tensor> load_safetensors(const std::filesystem::path& path,
                                               Device device = default_device());

/// Reads and checks the header at once, and each tensor when it is asked for.
class SafetensorsFile {
 public:
  /// Enough for about 150,000 tensors.
  static constexpr std::size_t max_header_size = std::size_t{16} << 20;

  struct Entry {
    std::string dtype;  ///< as the format spells it
    Shape shape;
    std::size_t offset, size;
  };

  explicit SafetensorsFile(const std::filesystem::path& path);

  const std::string& name() const { return file_.name(); }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  const Metadata& metadata() const { return metadata_; }
  Tensor read(const std::string& tensor_name, Device device = default_device()) const;
  /// As `read` to the CPU, but with no copy where the file's bytes will do.
  Tensor map(const std::string& tensor_name) const;
  /// The bytes of a tensor that is not empty.
  std::shared_ptr<char> map_bytes(const std::string& tensor_name) const;

 private:
  void read_header();
  void check_layout(std::size_t data_start) const;

  File file_;
  std::map<std::string, Entry> entries_;
  Metadata metadata_;
};

}  // namespace weft
