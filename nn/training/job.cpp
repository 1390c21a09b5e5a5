#include <weft/core/check.h>
#include <weft/core/log.h>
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

void check_can_train(const RunOptions& run, bool validates) {
  WEFT_CHECK(validates || run.patience == 0, "--patience needs validation text");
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
  const std::string resumed = run.ranks.from_first(run.ranks.is_first() ? claim() : "");
  if (!saved_ && !resumed.empty()) saved_ = RunPosition::in(Checkpoint(resumed));
}

std::string Job::claim() {
  const std::string name = run_.folder.string();
  lock_.emplace(claim_folder(run_.folder));
  if (const auto newest = Checkpoint::newest(options_.checkpoints.folder)) {
    const std::string changed = differences(*newest, options_);
    if (changed.empty()) {
      saved_ = RunPosition::in(*newest);
      save_flags();  // its limits may have grown
      return newest->name();
    }
    WEFT_CHECK(run_.overwrite,
               "{} already holds a run in which {}. For a new run, choose another folder (--init "
               "starts from this one's model), or pass --overwrite",
               name, changed);
    log_warning(fmt::format("replacing the run in {}, in which {}", name, changed));
  }
  for (const std::string_view file : model_files_) {
    WEFT_CHECK(run_.overwrite || !is_present(run_.folder / file),
               "{} already holds a {}, and no run to resume; choose another folder, or pass "
               "--overwrite",
               name, file);
  }
  return {};
}

fs::path Job::tokenizer_folder(const std::function<Files()>& learn) const {
  const fs::path& folder = options_.checkpoints.folder;
  if (run_.ranks.is_first() && !resumes()) {
    const Files files = learn();
    const File lock = claim_folder(folder);
    Checkpoint::keep(folder, 0);  // they must never stand beside another tokenizer
    for (const std::string_view old : model_files_) remove_file(folder / old);
    for (const auto& [name, contents] : files) File::replace(folder / name, contents);
  }
  run_.ranks.from_first({});
  return folder;
}

RunPosition Job::position(int64_t batches) const {
  return RunPosition::of(batches, options_, saved_);
}

TrainOptions Job::begin(const std::function<void()>& save_model) const {
  if (run_.ranks.is_first() && !resumes()) Checkpoint::keep(options_.checkpoints.folder, 0);
  TrainOptions options = options_;
  options.save_model = [this, save_model] {
    save_model();
    save_flags();
  };
  return options;
}

void Job::save_flags() const {
  if (run_.config_text.empty()) return;
  File::replace(run_.folder / flags_file, fmt::format("{}accumulate={}\n", run_.config_text,
                                                      batches_in_a_step(options_, saved_)));
}

}  // namespace weft
