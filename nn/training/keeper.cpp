#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/distributed/turns.h>
#include <weft/nn/io/folder.h>
#include <weft/nn/training/keeper.h>

namespace weft {

namespace fs = std::filesystem;

Keeper::Keeper(Optimizer optimizer, const TrainOptions& options)
    : optimizer_(std::move(optimizer)), options_(options) {
  WEFT_CHECK(options.checkpoints.keep >= 1, "train: at least 1 checkpoint must be kept, not {}",
             options.checkpoints.keep);
}

RunPosition Keeper::resume(int64_t batches) {
  const fs::path& folder = options_.checkpoints.folder;
  if (folder.empty()) return RunPosition::of(batches, options_, {});
  const std::optional<Checkpoint> checkpoint = first_then_others(options_.ranks, [&] {
    if (options_.ranks.is_first()) lock_.emplace(claim_folder(folder));
    return Checkpoint::newest(folder);
  });
  const RunPosition at = RunPosition::of(
      batches, options_, checkpoint ? std::optional(RunPosition::in(*checkpoint)) : std::nullopt);
  WEFT_CHECK(options_.ranks.from_first(std::to_string(at.step)) == std::to_string(at.step),
             "rank {} does not see the first rank's checkpoint in {}: they must share the folder",
             options_.ranks.index(), folder.string());
  if (!checkpoint) return at;

  const std::string changed = differences(*checkpoint, options_);
  WEFT_CHECK(changed.empty(), "cannot resume {}: {}", checkpoint->name(), changed);
  const std::string rule = checkpoint->metadata("optimizer")["rule"];
  WEFT_CHECK(rule == optimizer_.description(), "cannot resume {}: it used {}, not {}",
             checkpoint->name(), rule, optimizer_.description());
  log_info(fmt::format("resuming after step {} of {}", at.step, at.last_step));
  restore(*checkpoint);
  untrusted_step_ = at.step;
  return at;
}

void Keeper::restore(const Checkpoint& checkpoint) {
  for (const auto& [section, tensors] : live_tensors()) checkpoint.read_into(tensors, section);
  optimizer_.params().masters();  // passes the change on to 16-bit parameters
  optimizer_.restore(checkpoint.tensors("optimizer"));
  save_model_if_due(RunPosition::in(checkpoint));
}

void Keeper::save(const RunPosition& at) {
  // The checkpoint goes first: the model can be made again from it, if the run ends in between.
  if (lock_) {
    Checkpoint::Contents contents{live_tensors(), at.stored(options_)};
    contents.tensors["optimizer"] = optimizer_.state();
    contents.metadata["optimizer"]["rule"] = optimizer_.description();
    Checkpoint::save(options_.checkpoints.folder, at.step, contents);
  }
  untrusted_step_ = at.step;
  save_model_if_due(at);
}

void Keeper::trust(int64_t step) {
  if (!lock_ || !untrusted_step_ || step < *untrusted_step_) return;
  Checkpoint::keep(options_.checkpoints.folder, options_.checkpoints.keep);
  untrusted_step_.reset();
}

void Keeper::roll_back() {
  if (!lock_ || !untrusted_step_) return;
  const std::vector<fs::path> paths = Checkpoint::list(options_.checkpoints.folder);
  if (paths.size() < 2) return;
  rename_file(paths[0], paths[0].string() + ".diverged");
  log_warning(fmt::format("going back to {}", paths[1].string()));
  restore(Checkpoint(paths[1]));
}

std::map<std::string, NamedTensors> Keeper::live_tensors() const {
  return {{"weights", optimizer_.params().masters()},
          {"average", options_.average ? options_.average->state() : NamedTensors()},
          {"tensors", options_.checkpoints.tensors}};
}

void Keeper::save_model_if_due(const RunPosition& at) const {
  const bool is_due = at.best_step == 0 || at.best_step == at.step;
  if (is_due && options_.save_model && options_.ranks.is_first()) options_.save_model();
}

}  // namespace weft
