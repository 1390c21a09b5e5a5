#include <weft/core/check.h>
#include <weft/nn/io/folder.h>
#include <weft/nn/training/job.h>

namespace weft {
namespace {

namespace fs = std::filesystem;

constexpr const char* flags_file = "config.toml";

TrainOptions completed(TrainOptions plan, const RunOptions& run) {
  plan.accumulate = run.accumulate;
  plan.seed = run.seed;
  plan.capture = run.captures();
  plan.ranks = run.ranks;
  plan.validation.every = run.valid_every;
  plan.validation.patience = run.patience;
  plan.checkpoints.folder = run.folder / checkpoint_folder;
  plan.checkpoints.every = run.save_every;
  plan.checkpoints.keep = run.keep;
  plan.checkpoints.settings["precision"] = to_string(run.precision);
  plan.log_folder = run.folder;
  plan.should_stop = run.should_stop;
  return plan;
}

}  // namespace

void check_can_train(const RunOptions& run) {
  check_available(run.device);
  WEFT_CHECK(run.precision == DType::F32 || run.precision == DType::BF16,
             "the precision must be f32 or bf16, not {}", run.precision);
  std::error_code error;
  WEFT_CHECK(run.init.empty() || !fs::equivalent(run.init, run.folder, error),
             "{} is the model to start from, which is only read; save to another folder",
             run.folder.string());
}

Job::Job(const RunOptions& run, TrainOptions plan, const Params* start,
         std::vector<std::string_view> model_files)
    : run_(run), options_(completed(std::move(plan), run)), model_files_(std::move(model_files)) {
  if (start != nullptr)
    options_.checkpoints.settings["init"] =
        "weights with checksum " + checksum_of(start->masters());
  model_files_.emplace_back(flags_file);
  if (run.ranks.is_first()) claim();
  const std::string resumed = run.ranks.from_first(checkpoint_ ? checkpoint_->name() : "");
  if (!run.ranks.is_first() && !resumed.empty()) checkpoint_.emplace(resumed);
}

void Job::claim() {
  lock_.emplace(claim_folder(run_.folder));
  checkpoint_ = own_checkpoint();
  if (checkpoint_) return save_flags();  // its limits may have grown
  for (const std::string_view file : model_files_) {
    WEFT_CHECK(run_.overwrite || !fs::exists(run_.folder / file),
               "{} already holds a {}, and no run to resume; choose another folder, or pass "
               "--overwrite",
               run_.folder.string(), file);
  }
}

std::optional<Checkpoint> Job::own_checkpoint() const try {
  std::optional<Checkpoint> newest = Checkpoint::newest(options_.checkpoints.folder);
  const std::string changed = newest ? differences(*newest, options_) : "";
  WEFT_CHECK(changed.empty(), "{} already holds a run in which {}", run_.folder.string(), changed);
  return newest;
} catch (const Error& error) {
  WEFT_CHECK(run_.overwrite,
             "{}. For a new run, choose another folder (--init starts from this one's model), or "
             "pass --overwrite",
             error.what());
  return std::nullopt;
}

fs::path Job::tokenizer_folder(const std::function<Files()>& learn) const {
  const fs::path& folder = options_.checkpoints.folder;
  if (run_.ranks.is_first() && !resumes()) {
    const Files files = learn();
    remove_old_run();
    const File lock = claim_folder(folder);
    for (const std::string_view old : model_files_) remove_file(folder / old);
    for (const auto& [name, contents] : files) File::replace(folder / name, contents);
  }
  run_.ranks.from_first({});
  return folder;
}

void Job::remove_old_run() const {
  for (const fs::path& old : Checkpoint::list(options_.checkpoints.folder)) remove_file(old);
}

RunPosition Job::position(int64_t batches) const {
  return RunPosition::of(batches, options_, checkpoint_);
}

TrainOptions Job::options(const std::function<void()>& save_model) const {
  if (run_.ranks.is_first() && !resumes()) remove_old_run();
  TrainOptions options = options_;
  options.save_model = [this, save_model] {
    save_model();
    save_flags();
  };
  return options;
}

void Job::save_flags() const {
  if (!run_.config_text.empty()) File::replace(run_.folder / flags_file, run_.config_text);
}

}  // namespace weft
