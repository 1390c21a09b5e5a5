// A TransformerConfig as text, for model files, messages and comparing runs.
#pragma once

#include <weft/nn/io/safetensors.h>
#include <weft/nn/models/transformer.h>

#include <map>
#include <string>

namespace weft {

/// Every setting, by its flag's name: "width" gives "128", and "norm" gives "pre".
std::map<std::string, std::string> settings_of(const TransformerConfig& config);

/// Throws, naming the setting, unless a model can be made, saved and opened again with these.
void check_settings(const TransformerConfig& config);

/// As in "width 128, not 512; norm pre, not post", or empty. The shape is all but the vocabulary's
/// size and the dropouts.
std::string shape_differences(const TransformerConfig& found, const TransformerConfig& wanted);

/// The shape as a model's file holds it, and back.
Metadata shape_metadata(const TransformerConfig& config);
TransformerConfig stored_shape(const SafetensorsFile& file);

}  // namespace weft
