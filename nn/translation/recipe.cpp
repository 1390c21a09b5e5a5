#include <weft/core/check.h>
#include <weft/nn/translation/recipe.h>
#include <weft/nn/translation/settings.h>

namespace weft {

TranslationRecipe TranslationRecipe::preset(std::string_view name) {
  if (name == "tiny") return {};
  WEFT_CHECK(name == "base" || name == "big", "unknown preset '{}': expected tiny, base or big",
             name);
  const bool big = name == "big";
  const int64_t width = big ? 1024 : 512;
  return {.model = {.vocab = 32000,
                    .width = width,
                    .feed_forward = 4 * width,
                    .heads = width / 64,
                    .encoder_layers = 6,
                    .decoder_layers = 6,
                    .dropout = big ? 0.3 : 0.1},
          .batch_tokens = 8192,
          .lr = big ? 5e-4 : 7e-4,
          .warmup = 4000};
}

std::string_view TranslationRecipe::preset_for_width(int64_t width) {
  for (const std::string_view name : {"tiny", "base"}) {
    if (width <= preset(name).model.width) return name;
  }
  return "big";
}

AdamWOptions TranslationRecipe::optimizer() const {
  return {.lr = inverse_sqrt(lr, warmup),
          .beta2 = 0.98,
          .weight_decay = weight_decay,
          .clip = 1,
          .no_decay = {"*.bias", "*.norm.*"}};
}

std::map<std::string, std::string> TranslationRecipe::settings() const {
  std::map<std::string, std::string> all = settings_of(model);
  // A checkpoint that does not name these has their defaults, and must still resume.
  const std::map<std::string, std::string> defaults = settings_of({});
  for (const char* name : {"activation", "scaled-embeddings", "output-bias"}) {
    if (all.at(name) == defaults.at(name)) all.erase(name);
  }
  all.insert({{"batch-tokens", fmt::to_string(batch_tokens)},
              {"lr", fmt::to_string(lr)},
              {"warmup", fmt::to_string(warmup)},
              {"weight-decay", fmt::to_string(weight_decay)},
              {"smoothing", fmt::to_string(smoothing)}});
  return all;
}

}  // namespace weft
