#pragma once

#include <weft/nn/language/data.h>
#include <weft/nn/language/model.h>
#include <weft/nn/language/recipe.h>
#include <weft/nn/training/run_options.h>

namespace weft {

struct LanguageTraining {
  LanguageData data{};
  /// The shape and the tokenizer of a model to start from replace the recipe's.
  LanguageRecipe recipe{};
  RunOptions run{};
};

/// From text files to a model folder: makes a tokenizer, trains, validates and saves. Returns the
/// folder's model, which is the best by validation, or else the last.
LanguageModel train_language_model(const LanguageTraining& training);

}  // namespace weft
