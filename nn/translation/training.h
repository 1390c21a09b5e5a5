#pragma once

#include <weft/nn/training/run_options.h>
#include <weft/nn/translation/data.h>
#include <weft/nn/translation/model.h>
#include <weft/nn/translation/recipe.h>

namespace weft {

enum class BestBy : std::uint8_t { Bleu, Loss };

struct TranslationTraining {
  TranslationData data{};
  /// With a model to start from, the recipe must have its shape.
  TranslationRecipe recipe{};
  BestBy best_by = BestBy::Bleu;
  RunOptions run{};
};

/// From text files to a model folder: learns a vocabulary, trains, validates and saves. Returns the
/// folder's model, which is the run's WeightAverage at its best validation, or else at its end.
TranslationModel train_translator(const TranslationTraining& training);

}  // namespace weft
