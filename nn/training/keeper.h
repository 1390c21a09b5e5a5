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
  void save(const RunPosition& at) const;

 private:
  /// The sections that are restored in place.
  std::map<std::string, NamedTensors> live_tensors() const;
  void save_model_if_due(const RunPosition& at) const;

  Optimizer optimizer_;
  const TrainOptions& options_;
  std::optional<File> lock_;
};

}  // namespace weft
