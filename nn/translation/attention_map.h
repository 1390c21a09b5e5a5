#pragma once

#include <weft/nn/translation/model.h>

#include <optional>
#include <string>
#include <vector>

namespace weft {

/// Layers and heads count from 0.
struct AttentionMapOptions {
  /// By default the model's own translation.
  std::optional<std::string> target{};
  /// Of the decoder. By default the last but one, if there are several.
  std::optional<int64_t> layer{};
  /// By default the mean of them all.
  std::optional<int64_t> head{};
};

struct AttentionMap {
  /// [target, source] f32 on the CPU: where the decoder looks as it chooses each target subword.
  Tensor weights;
  /// The subwords, with U+2581 for a space before one, <0xC3> for a raw byte and </s> for the end.
  std::vector<std::string> target, source;
};

/// The decoder's attention to one sentence. Each text must be UTF-8, not blank, and at most
/// max_sentence_length subwords.
AttentionMap attention_map(const TranslationModel& model, const std::string& source,
                           const AttentionMapOptions& options = {});

}  // namespace weft
