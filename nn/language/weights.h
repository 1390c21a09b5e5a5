// A language model's weights, as Hugging Face folders name and lay them out.
#pragma once

#include <weft/nn/io/stored_tensors.h>
#include <weft/nn/language/network.h>

#include <filesystem>

namespace weft {

/// With the names and layouts of the model's parameters.
StoredTensors open_weights(const std::filesystem::path& path, const LanguageConfig& config);
/// In f32.
void save_weights(const std::filesystem::path& path, const Params& params,
                  const LanguageConfig& config, Metadata metadata);

}  // namespace weft
