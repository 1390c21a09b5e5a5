#pragma once

#include <weft/nn/distributed/ranks.h>
#include <weft/nn/params/params.h>

#include <filesystem>
#include <functional>
#include <string>

namespace weft {

/// Where in a model folder a run keeps its checkpoints.
inline constexpr const char* checkpoint_folder = "checkpoints";

/// What `train_translator` and `train_language_model` both take. See TrainOptions for those that
/// it has too.
struct RunOptions {
  /// Where the model is saved. A run that is there already is resumed.
  std::filesystem::path folder{};
  /// Allows `folder` to hold another run or model, which is replaced.
  bool overwrite = false;
  /// A model folder to start from, which is only read.
  std::filesystem::path init{};
  int64_t accumulate = 0;
  /// In steps; 0 for none. Each epoch also ends with a save and a validation.
  int64_t save_every = 1000, valid_every = 0;
  int64_t keep = 3;
  int64_t patience = 0;
  std::uint64_t seed = 1;
  Device device = default_device();
  /// Of the steps: f32, or bf16 with f32 master weights. The model that is saved is f32.
  DType precision = DType::F32;
  /// Unless this is set, a GPU replays each shape's step as a CUDA graph.
  bool no_graphs = false;
  Ranks ranks{};
  std::function<bool()> should_stop{};
  /// If not empty, kept beside the model as config.toml, with a last line for `accumulate`.
  std::string config_text{};

  ParamsOptions params_options() const { return {device, seed, precision}; }
  bool captures() const { return !no_graphs && device != Device::cpu(); }
};

}  // namespace weft
