#pragma once

#include <weft/nn/translation/model.h>
#include <weft/nn/translation/recipe.h>

#include <filesystem>
#include <string>

namespace weft {

struct TranslationTraining {
  std::filesystem::path source{}, target{};
  /// Both or neither.
  std::filesystem::path valid_source{}, valid_target{};
  std::string encoding = "UTF-8";
  /// Where the model is saved.
  std::filesystem::path folder{};
  /// Allows `folder` to hold a model already, which the first save replaces.
  bool overwrite = false;
  /// A model folder to start from, which is only read. The recipe must have its shape.
  std::filesystem::path init{};
  TranslationRecipe recipe{};
  /// Limits and intervals in steps; 0 for none. Each epoch ends with a save and a validation.
  int64_t steps = 0, save_every = 0, valid_every = 0;
  std::uint64_t seed = 1;
  Device device = default_device();
  /// Of the steps: f32, or bf16 with f32 master weights. The model that is saved is f32.
  DType precision = DType::F32;
  /// Unless this is set, a GPU cuts batches into buckets by shape and replays each shape's step as
  /// a CUDA graph.
  bool no_graphs = false;
  /// If not empty, kept beside the model as config.toml.
  std::string config_text{};
};

/// From text files to a model folder: learns a vocabulary, trains, validates and saves. The model
/// that is saved and returned holds the WeightAverage of the run.
TranslationModel train_translator(const TranslationTraining& job);

}  // namespace weft
