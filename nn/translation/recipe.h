#pragma once

#include <weft/nn/models/transformer.h>
#include <weft/nn/optim/adam.h>

#include <cstdint>
#include <string_view>

namespace weft {

/// A model's shape and the settings that train it well. The defaults are the tiny preset.
struct TranslationRecipe {
  TransformerConfig model{};
  int64_t batch_tokens = 2048;
  double lr = 3e-3;
  int64_t warmup = 600;
  double weight_decay = 0.01;
  double smoothing = 0.1;
  /// Training stops at whichever limit comes first; 0 is no limit.
  int64_t epochs = 12;
  int64_t steps = 0;

  /// "tiny", "base" or "big".
  static TranslationRecipe preset(std::string_view name);

  /// The smallest preset that is at least this wide, or else the largest.
  static std::string_view preset_for_width(int64_t width);

  AdamWOptions optimizer() const;
  /// All but the limits, by the names of their flags.
  std::map<std::string, std::string> settings() const;
};

}  // namespace weft
