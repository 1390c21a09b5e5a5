#include <weft/core/check.h>
#include <weft/nn/language/recipe.h>

namespace weft {

LanguageRecipe LanguageRecipe::preset(std::string_view name) {
  if (name == "char") return {};
  if (name == "gpt2") {
    return {.model = GptConfig{},
            .tokenizer = TokenizerKind::Subwords,
            .context = 1024,
            .batch_size = 8,
            .lr = 6e-4,
            .warmup = 200,
            .epochs = 1,
            .steps = 0};
  }
  if (name == "llama") {
    return {.model = LlamaConfig{.dropout = 0.1},
            .tokenizer = TokenizerKind::Subwords,
            .context = 256,
            .batch_size = 8,
            .epochs = 5,
            .steps = 0};
  }
  if (name == "fnn") {
    return {.model = NGramConfig{.dropout = 0.2},
            .tokenizer = TokenizerKind::Words,
            .context = 64,
            .batch_size = 16,
            .lr = 3e-3,
            .epochs = 5,
            .steps = 0};
  }
  WEFT_CHECK(name == "lstm", "unknown preset '{}': expected char, gpt2, llama, fnn or lstm", name);
  return {.model = LstmModelConfig{.dropout = 0.2},
          .tokenizer = TokenizerKind::Words,
          .context = 35,
          .batch_size = 20,
          .lr = 4e-3,
          .epochs = 6,
          .steps = 0};
}

LanguageRecipe LanguageRecipe::fine_tuning(const LanguageConfig& model) {
  LanguageRecipe recipe{.model = model,
                        .context = 256,
                        .batch_size = 4,
                        .lr = 1e-4,
                        .warmup = 10,
                        .weight_decay = 0.01,
                        .epochs = 1,
                        .steps = 0};
  recipe.context = std::min(recipe.context, context_of(model).value_or(recipe.context));
  return recipe;
}

AdamWOptions LanguageRecipe::optimizer(int64_t total_steps) const {
  return {.lr = cosine(lr, warmup, total_steps, lr / 10),
          .beta2 = 0.99,
          .weight_decay = weight_decay,
          .clip = 1,
          .no_decay = {"*.bias*", "*.ln_*", "*norm.weight"}};
}

}  // namespace weft
