// What the translator's and the language models' training runs share. For Weft's own sources.
#pragma once

#include <weft/nn/training/position.h>
#include <weft/nn/training/run_options.h>

#include <string_view>
#include <vector>

namespace weft {

void check_can_train(const RunOptions& run);
/// As a setting: the weights that a run starts from, if it is given any.
std::string starting_point(const Params* params);

/// A run's hold on its model folder.
class Job {
 public:
  /// By name.
  using Files = std::map<std::string, std::string>;

  /// `plan` has the limits, the choice of the best, and the settings; `run` adds the rest. Throws
  /// if the folder holds another run, or any of `model_files` without one, unless it may be
  /// overwritten.
  Job(const RunOptions& run, TrainOptions plan, std::vector<std::string_view> model_files);

  /// For a new run, the first rank clears out any old one, and keeps the tokenizer's files that
  /// `learn` makes. Returns the folder in which every rank then finds them.
  std::filesystem::path begin(const std::function<Files()>& learn) const;
  bool resumes() const { return checkpoint_.has_value(); }
  /// Where the run stands, if an epoch has this many batches.
  RunPosition position(int64_t batches) const;
  /// For `train`.
  TrainOptions options(const std::function<void()>& save_model) const;

 private:
  void claim();
  std::optional<Checkpoint> own_checkpoint() const;
  void save_flags() const;

  RunOptions run_;
  TrainOptions options_;
  std::vector<std::string_view> model_files_;
  std::optional<File> lock_;
  std::optional<Checkpoint> checkpoint_;
};

}  // namespace weft
