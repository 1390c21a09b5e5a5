// A run's checkpoints: resuming from the newest, and adding to them.
#pragma once

#include <weft/nn/optim/optimizer.h>
#include <weft/nn/training/position.h>

namespace weft {

class Keeper {
 public:
  Keeper(Optimizer optimizer, const TrainOptions& options);

  /// Restores the newest checkpoint, if there is one, and says where the run stands.
  RunPosition resume(int64_t batches);
  /// A step can ruin the weights, and only the next one shows it. So until then, or the run's end,
  /// a new checkpoint pushes out no old one.
  void save(const RunPosition& at);
  /// The weights after this step gave a finite gradient, or are the run's last.
  void trust(int64_t step);
  /// Sets aside a checkpoint that was never trusted, and goes back to the one before.
  void roll_back();

 private:
  /// The sections that are restored in place.
  std::map<std::string, NamedTensors> live_tensors() const;
  void restore(const Checkpoint& checkpoint);
  void save_model_if_due(const RunPosition& at) const;

  Optimizer optimizer_;
  const TrainOptions& options_;
  std::optional<File> lock_;  // held by the rank that writes
  std::optional<int64_t> untrusted_step_;
};

}  // namespace weft
