// Where a run has got to, and whether a checkpoint's run is the one that is asked for.
#pragma once

#include <weft/nn/training/checkpoint.h>
#include <weft/nn/training/options.h>

namespace weft {

/// A loss, weighted by tokens.
struct MeanLoss {
  double sum = 0, tokens = 0;

  double value() const { return sum / tokens; }
};

/// Batches, dropout and the rate are all functions of the step, so no other position is needed.
struct RunPosition {
  int64_t batches = 0;  ///< in an epoch
  int64_t accumulate = 1;
  int64_t last_step = 0;
  int64_t step = 0;
  MeanLoss in_epoch{}, since_logged{};
  int64_t best_step = 0;  ///< 0 until something has been validated
  double best_score = 0, best_loss = 0;
  int64_t validations_since_gain = 0;

  static RunPosition in(const Checkpoint& checkpoint);
  /// Of a run with this many batches in an epoch, which goes on from `saved` if there is one.
  static RunPosition of(int64_t batches, const TrainOptions& options,
                        const std::optional<RunPosition>& saved);

  int64_t steps_in_epoch() const { return (batches - 1) / accumulate + 1; }
  int64_t epoch() const { return (step - 1) / steps_in_epoch() + 1; }
  int64_t first_batch() const { return (step - 1) % steps_in_epoch() * accumulate; }
  bool ends_epoch() const { return step % steps_in_epoch() == 0; }

  /// Takes in a validation at this step. Its loss decides between equal scores, as BLEU's are
  /// while it is still 0.
  void note_score(double score, double loss, bool higher_is_better);
  /// For a checkpoint: this, and the settings that `differences` compares.
  std::map<std::string, Metadata> stored(const TrainOptions& options) const;
};

int64_t batches_in_a_step(const TrainOptions& options, const std::optional<RunPosition>& saved);

/// What stops a run with these options from resuming the checkpoint, such as "seed was 1, and is
/// now 2"; empty if nothing does.
std::string differences(const Checkpoint& checkpoint, const TrainOptions& options);

}  // namespace weft
