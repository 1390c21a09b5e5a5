#pragma once

#include <weft/nn/language/network.h>
#include <weft/nn/language/tokenizer.h>
#include <weft/nn/optim/adam.h>

#include <string_view>

namespace weft {

/// A model's shape and the settings that train it well. The defaults are the char preset.
struct LanguageRecipe {
  /// Its `vocab` is the most words or subwords, and its `context` gives way to the one below.
  LanguageConfig model = GptConfig{.width = 128, .layers = 4, .heads = 4, .bias = false};
  TokenizerKind tokenizer = TokenizerKind::Characters;
  /// A step takes `batch_size` windows of `context` tokens.
  int64_t context = 64;
  int64_t batch_size = 12;
  /// The peak, from which the rate falls along a cosine to a tenth.
  double lr = 1e-3;
  int64_t warmup = 100;
  double weight_decay = 0.1;
  /// Training stops at whichever limit comes first; 0 is no limit.
  int64_t epochs = 0;
  int64_t steps = 2000;

  /// "char", "gpt2", "llama", "fnn" or "lstm".
  static LanguageRecipe preset(std::string_view name);
  /// For going on from a trained model of this shape.
  static LanguageRecipe fine_tuning(const LanguageConfig& model);

  AdamWOptions optimizer(int64_t total_steps) const;
  /// All but the limits, by the names of their flags.
  std::map<std::string, std::string> settings() const;
};

/// The sizes that this kind of model lets one choose, by the names of their flags.
std::map<std::string, int64_t*> sizes_in(LanguageConfig& config);

}  // namespace weft
