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

std::map<std::string, std::string> LanguageRecipe::settings() const {
  constexpr const char* kinds[] = {"GPT-2", "Llama", "an n-gram model", "an LSTM"};
  constexpr const char* tokenizers[] = {"characters", "words", "subwords", "Hugging Face's"};
  LanguageConfig config = model;
  std::map<std::string, std::string> all = {{"the model", kinds[model.index()]},
                                            {"tokenizer", tokenizers[static_cast<int>(tokenizer)]},
                                            {"dropout", fmt::to_string(dropout_in(config))},
                                            {"context", fmt::to_string(context)},
                                            {"batch-size", fmt::to_string(batch_size)},
                                            {"lr", fmt::to_string(lr)},
                                            {"warmup", fmt::to_string(warmup)},
                                            {"weight-decay", fmt::to_string(weight_decay)}};

  for (const auto& [name, size] : sizes_in(config)) all[name] = fmt::to_string(*size);
  return all;
}

std::map<std::string, int64_t*> sizes_in(LanguageConfig& config) {
  const auto sizes_of = [](auto& own) {
    std::map<std::string, int64_t*> sizes = {{"vocab-size", &own.vocab}, {"width", &own.width}};
    if constexpr (requires { own.layers; }) sizes["layers"] = &own.layers;
    if constexpr (requires { own.heads; }) sizes["heads"] = &own.heads;
    if constexpr (requires { own.key_value_heads; })
      sizes["key-value-heads"] = &own.key_value_heads;
    if constexpr (requires { own.feed_forward; }) sizes["feed-forward"] = &own.feed_forward;
    if constexpr (requires { own.history; }) sizes["history"] = &own.history;
    return sizes;
  };
  return std::visit(sizes_of, config);
}

}  // namespace weft
