#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>

namespace weft {

class Curves;

/// By name: "loss", "valid_loss" and "bleu", which are drawn, and any others.
using Metrics = std::map<std::string, double>;

/// What a run has measured so far, for people and programs to watch.
class RunLog {
 public:
  /// Keeps log.jsonl, tensorboard/events.out.tfevents.* and curves.svg in `folder`. What an earlier
  /// run logged after `resumed_step` is dropped from all three (0 starts afresh).
  explicit RunLog(const std::filesystem::path& folder, int64_t resumed_step = 0);

  /// Takes no longer as the run goes on. "step", "epoch" and "wall_time" are not free as names.
  void record(int64_t step, int64_t epoch, const Metrics& metrics);

 private:
  std::filesystem::path log_path_, events_path_, curves_path_;
  std::shared_ptr<Curves> curves_;
};

}  // namespace weft
