// Where a Hugging Face folder has its weights.
#pragma once

#include <filesystem>
#include <string_view>

namespace weft {

inline constexpr const char* weights_file = "model.safetensors";
inline constexpr const char* weights_index_file = "model.safetensors.index.json";

/// The folder's weights file, or else its index of shards. For pickled weights, the error tells how
/// to convert them with the class of transformers that `python_class` names.
std::filesystem::path find_weights(const std::filesystem::path& folder,
                                   std::string_view python_class);

}  // namespace weft
