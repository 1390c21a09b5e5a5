// What the translator's and the language models' training runs share. For Weft's own sources.
#pragma once

#include <weft/nn/distributed/turns.h>
#include <weft/nn/training/position.h>
#include <weft/nn/training/run_options.h>

#include <string_view>
#include <vector>

namespace weft {

void check_can_train(const RunOptions& run, bool validates);

/// A run's hold on its model folder.
class Job {
 public:
  /// By name.
  using Files = std::map<std::string, std::string>;

  /// `plan` has the limits, the choice of the best, and the settings; `run` adds the rest. `start`
  /// is null, or the weights to start from. Throws if the folder holds another run, or any of
  /// `model_files` without one, unless it may be overwritten.
  Job(const RunOptions& run, TrainOptions plan, const Params* start,
      std::vector<std::string_view> model_files);

  /// Where every rank finds the files of the run's tokenizer. For a new run, `learn` makes them.
  std::filesystem::path tokenizer_folder(const std::function<Files()>& learn) const;
  /// Returns `use(folder)`, with the folder for the tokenised corpus, which the first rank fills.
  template <class Use>
  auto with_cache(const Use& use) const {
    return first_then_others(run_.ranks, [&] { return use(run_.folder / "cache"); });
  }
  bool resumes() const { return saved_.has_value(); }
  /// Where the run stands, if an epoch has this many batches.
  RunPosition position(int64_t batches) const;
  /// Removes the checkpoints of a run that is being overwritten, and gives the options for `train`.
  TrainOptions begin(const std::function<void()>& save_model) const;

 private:
  /// Returns the name of the checkpoint to resume, if there is one.
  std::string claim();
  void save_flags() const;

  RunOptions run_;
  TrainOptions options_;
  std::vector<std::string_view> model_files_;
  std::optional<File> lock_;
  std::optional<RunPosition> saved_;
};

}  // namespace weft
