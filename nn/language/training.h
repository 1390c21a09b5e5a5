#pragma once

#include <weft/nn/language/corpus.h>
#include <weft/nn/language/model.h>
#include <weft/nn/language/recipe.h>

#include <filesystem>
#include <string>

namespace weft {

/// The members that TranslationTraining has too mean the same here.
struct LanguageTraining {
  /// `valid` may be empty.
  std::filesystem::path text{}, valid{};
  CorpusOptions corpus{};
  std::filesystem::path folder{};
  bool overwrite = false;
  /// A model folder to start from. Its shape and tokenizer replace the recipe's.
  std::filesystem::path init{};
  LanguageRecipe recipe{};
  int64_t save_every = 1000, valid_every = 0;
  std::uint64_t seed = 1;
  Device device = default_device();
  DType precision = DType::F32;
  bool no_graphs = false;
  std::string config_text{};
};

/// From text files to a model folder: makes a tokenizer, trains, validates and saves.
LanguageModel train_language_model(const LanguageTraining& job);

}  // namespace weft
