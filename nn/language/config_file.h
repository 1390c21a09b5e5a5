// config.json: Hugging Face's for GPT-2 and Llama, and the like for the other models.
#pragma once

#include <weft/nn/language/network.h>
#include <weft/nn/language/tokenizer.h>

#include <string>
#include <string_view>

namespace weft {

/// Refuses, by its key, any setting that would make the model compute something else. Dropout is a
/// setting of a run, and stays 0.
LanguageConfig parse_model_config(std::string_view text);

/// The file's text. An `original`, from which the config was parsed, keeps its other keys.
std::string model_config_text(LanguageConfig config, const Tokenizer& tokenizer,
                              std::string_view original = {});

}  // namespace weft
