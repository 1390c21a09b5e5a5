#pragma once

#include <weft/core/tensor.h>

#include <filesystem>
#include <functional>
#include <map>
#include <string>

namespace weft {

/// Named tensors that are read only when asked for. Change the entries to make another program's
/// file fit a model: rename them, drop them, or wrap their `read`.
struct StoredTensors {
  struct Entry {
    Shape shape;
    /// Onto the CPU.
    std::function<Tensor()> read;
  };

  /// For messages.
  std::string name{};
  std::map<std::string, Entry> entries{};

  /// A safetensors file, or Hugging Face's index of several, whose name ends in .json.
  static StoredTensors open(const std::filesystem::path& path);
};

}  // namespace weft
