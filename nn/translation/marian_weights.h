// A Transformer's weights, as Marian folders name and order them. Not for users. `marian_ids` is
// that of MarianVocabulary.
#pragma once

#include <weft/nn/io/stored_tensors.h>
#include <weft/nn/models/transformer.h>

#include <filesystem>

namespace weft {

inline constexpr const char* output_bias_name = "output.bias";

/// With the names of the model's parameters, and rows in the order of Weft's ids.
StoredTensors open_marian_weights(const std::filesystem::path& path,
                                  const TransformerConfig& config, const Ids& marian_ids);
/// In f32.
void save_marian_weights(const std::filesystem::path& path, const Params& params,
                         const TransformerConfig& config, const Ids& marian_ids);

}  // namespace weft
