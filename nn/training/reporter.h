// What a run tells those who watch it: a bar, lines on standard error, and the RunLog.
#pragma once

#include <weft/nn/training/position.h>
#include <weft/nn/training/progress.h>

namespace weft {

/// For a line of the log: each after two spaces, and the loss first.
std::string describe(const Metrics& metrics);

/// Only the first rank's says anything.
class Reporter {
 public:
  Reporter(const TrainOptions& options, const RunPosition& start, Device device);

  void show_progress(const TrainState& state);
  /// Takes the bar off the screen, to make room for other output.
  void make_room() { bar_.clear(); }
  /// One line, with the speed and the peak memory after whatever validation found.
  void announce(const TrainState& state, const Metrics& validation, bool is_best);
  void record(const TrainState& state, const Metrics& metrics);

 private:
  bool shows_progress_, announces_;
  int64_t first_step_, last_step_;
  Device device_;
  ProgressBar bar_;
  std::optional<RunLog> log_;
};

}  // namespace weft
