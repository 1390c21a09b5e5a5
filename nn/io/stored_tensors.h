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
  /// A matrix as bytes, with an f32 for each row that they are multiplied by.
  struct Int8Rows {
    std::shared_ptr<const std::int8_t> integers;
    Tensor scales;
  };
  /// Added to the name of an int8 matrix, it gives that of its scales.
  static constexpr const char* scales_ending = "_scales";

  struct Entry {
    Shape shape;
    /// Onto the CPU.
    std::function<Tensor()> read;
    /// Set if the values are stored so. Clear it if `read` is changed.
    std::function<Int8Rows()> read_int8{};
  };

  /// For messages.
  std::string name{};
  std::map<std::string, Entry> entries{};

  /// A safetensors file, or Hugging Face's index of several, whose name ends in .json.
  static StoredTensors open(const std::filesystem::path& path);
  /// The same for a model's weights. `read` maps them where it can, and an int8 matrix and its
  /// scales are one entry.
  static StoredTensors map_weights(const std::filesystem::path& path);
};

}  // namespace weft
