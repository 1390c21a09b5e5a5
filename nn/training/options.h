// What a caller tells `train`, and what it hears back.
#pragma once

#include <weft/nn/distributed/ranks.h>
#include <weft/nn/io/safetensors.h>
#include <weft/nn/optim/weight_average.h>
#include <weft/nn/report/run_log.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

namespace weft {

struct TrainState {
  int64_t epoch = 0;  ///< counted from 1
  int64_t step = 0;   ///< over all epochs
  /// Means over this epoch so far. Time spent in hooks, validation and saving is left out.
  double loss = 0, tokens_per_second = 0;
  bool ends_epoch = false;
};

/// Runs on every rank after each epoch, after the last step, and every `every` steps if that is
/// above 0.
struct TrainHook {
  std::function<void(const TrainState&)> run{};
  int64_t every = 0;
};

struct ValidationOptions {
  /// Runs on the first rank after each epoch, after the last step, and every `every` steps.
  std::function<Metrics()> run{};
  int64_t every = 0;
  /// The metric that picks the best model. Between equals, "valid_loss" decides if there is one.
  std::string best_by = "valid_loss";
  bool higher_is_better = false;
  /// Training stops after this many validations in a row that are no better; 0 for never.
  int64_t patience = 0;
};

/// Values by name, as a message should show them.
using Settings = std::map<std::string, std::string>;

struct CheckpointOptions {
  /// Training resumes from the newest checkpoint here, and saves one after each epoch, after the
  /// last step, for each best model, and every `every` steps. Empty for none.
  std::filesystem::path folder{};
  int64_t every = 1000;
  int64_t keep = 3;
  /// What makes this run the one it is, such as its corpus and rate. A checkpoint that was saved
  /// with others is refused.
  Settings settings{};
  /// State of one's own, which is saved too, and restored in place.
  NamedTensors tensors{};
};

struct TrainOptions {
  /// Training stops at whichever limit comes first; 0 is no limit.
  int64_t epochs = 1;
  int64_t steps = 0;
  /// The batches in a step, over all ranks. 0 for as many as the checkpoint had, or else one a
  /// rank.
  int64_t accumulate = 0;
  /// With the step number, this decides dropout's masks.
  std::uint64_t seed = 0;
  bool progress = true;
  /// On a GPU, replays each shape's step as a CUDA graph, if a step is one batch on one rank. See
  /// Captured for what the step may do. The batch needs a `tensors()` that points to all that the
  /// loss reads of it.
  bool capture = false;
  Ranks ranks{};
  /// Updated after each step, and kept in checkpoints.
  std::optional<WeightAverage> average{};
  ValidationOptions validation{};
  CheckpointOptions checkpoints{};
  /// Runs on the first rank whenever the model is the best so far or, until something has been
  /// validated, whenever a checkpoint is due.
  std::function<void()> save_model{};
  /// Where to keep a RunLog. Empty for none.
  std::filesystem::path log_folder{};
  /// Asked after each step. True on any rank saves a checkpoint and ends training.
  std::function<bool()> should_stop{};
  std::vector<TrainHook> hooks{};
};

}  // namespace weft
