// The files of a Hugging Face model folder. Not for users.
#pragma once

#include <filesystem>
#include <string_view>

namespace weft {

inline constexpr const char* config_file = "config.json";
inline constexpr const char* generation_file = "generation_config.json";
inline constexpr const char* tokenizer_config_file = "tokenizer_config.json";
inline constexpr const char* weights_file = "model.safetensors";
inline constexpr const char* weights_index_file = "model.safetensors.index.json";

/// The folder's weights file, or else its index of shards. For pickled weights, the error tells how
/// to convert them with the class of transformers that `python_class` names.
std::filesystem::path find_weights(const std::filesystem::path& folder,
                                   std::string_view python_class);

}  // namespace weft
