#pragma once

#include <weft/nn/language/model.h>
#include <weft/nn/search/sampling.h>

#include <functional>
#include <string>
#include <string_view>

namespace weft {

struct GenerateOptions {
  int64_t max_tokens = 200;
  SamplingOptions sampling{};
  std::uint64_t seed = 1;
  /// Whether one of the model's end tokens ends the text, and is left out of it.
  bool stop_at_end = true;
};

/// The text that follows the prompt. `emit` gets each piece of it as soon as its characters are
/// whole. Of a prompt longer than the model's context it reads the end, and warns. When the context
/// fills up, it goes on from the later half.
std::string generate(const LanguageModel& model, std::string_view prompt,
                     const GenerateOptions& options = {},
                     const std::function<void(const std::string&)>& emit = {});

}  // namespace weft
