#include "stored_models.h"

#include <weft/core/check.h>
#include <weft/weft.h>

#include <cstdlib>
#include <random>

namespace weft::bench {
namespace {

namespace fs = std::filesystem;

fs::path cache_folder() {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const bool has_cache = cache != nullptr && *cache != '\0';
  WEFT_CHECK(has_cache || home != nullptr, "set HOME or XDG_CACHE_HOME, to keep the weights in");
  return (has_cache ? fs::path(cache) : fs::path(home) / ".cache") / "weft" / "decoding-models";
}

Vocabulary made_up_vocabulary(int64_t size) {
  std::mt19937 random(size);
  std::vector<std::string> words(size);
  for (std::string& word : words) {
    for (int i = 0; i < 5; ++i) word += static_cast<char>('a' + random() % 26);
  }
  Vocabulary vocabulary = Vocabulary::train(words, size);
  WEFT_CHECK(vocabulary.size() == size, "the made-up words give {} subwords, not {}",
             vocabulary.size(), size);
  return vocabulary;
}

/// A fresh model with tied embeddings repeats its input. Gains of either sign in the last norm stop
/// that. The other norms are made to differ too, so that a peer that mixed them up would show.
void vary_norms(const Params& params, const std::string& last_gain, double deviation) {
  const NoGrad no_grad;
  const RandomScope random({.seed = 1});
  for (const auto& [name, values] : params.named()) {
    if (name == last_gain) {
      copy_into(values, randn(values.shape()) * deviation);
    } else if (matches_any({"*.norm.*", "*.ln_*"}, name)) {
      copy_into(values, values + randn(values.shape()) * 0.1);
    }
  }
}

void scale(const Tensor& values, double factor) {
  const NoGrad no_grad;
  copy_into(values, values * factor);
}

void write_translator(const std::string& preset, const fs::path& folder) {
  const TransformerConfig config = TranslationRecipe::preset(preset).model;
  const auto model = TranslationModel::create(made_up_vocabulary(config.vocab), config);
  vary_norms(model.params, "decoder.norm.weight", 1);
  const NoGrad no_grad;
  scale(select(model.transformer.embed.weight, 0, token::end), 0.01);  // so that it is never chosen
  model.save(folder / "f32");
  TranslationModel::open(folder / "f32", {.serving = Serving::Int8}).save(folder / "int8");
}

void write_gpt(const fs::path& folder) {
  const fs::path file = TranslationModel::weights_file;
  const Params params;
  const Gpt model{params.root(), {}};
  vary_norms(params, "transformer.ln_f.weight", init::fan_scale(model.config.width));
  // Or the blocks' biases would drown the input.
  scale(model.embed.weight, 50);
  scale(model.positions, 50);
  save(params, folder / "f32" / file);
  const Params rounded = Params::open(folder / "f32" / file, {.serving = Serving::Int8});
  const Gpt served{rounded.root(), {}};
  save(rounded, folder / "int8" / file);
}

}  // namespace

fs::path stored_model(const std::string& model) {
  fs::path folder = cache_folder() / model;
  if (fs::exists(folder)) return folder;
  log_warning(fmt::format("writing {}, which adds to this run's memory and start-up time",
                          folder.string()));
  const fs::path unfinished = folder.string() + ".unfinished";
  for (const char* precision : {"f32", "int8"}) fs::create_directories(unfinished / precision);
  model == "gpt2" ? write_gpt(unfinished) : write_translator(model, unfinished);
  fs::rename(unfinished, folder);
  return folder;
}

}  // namespace weft::bench
