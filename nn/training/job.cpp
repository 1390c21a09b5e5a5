#include <unistd.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/core/memory_pool.h>
#include <weft/nn/training/job.h>

namespace weft {

namespace fs = std::filesystem;

void check_can_train(Device device, DType precision) {
  check_available(device);
  WEFT_CHECK(precision == DType::F32 || precision == DType::BF16,
             "the precision must be f32 or bf16, not {}", precision);
}

File claim_model_folder(const fs::path& folder, const fs::path& init, bool overwrite,
                        std::vector<std::string_view> files) {
  const std::string name = folder.string();
  std::error_code error;
  fs::create_directories(folder, error);
  WEFT_CHECK(!error, "cannot make the model folder {}: {}", name, error.message());
  WEFT_CHECK(access(name.c_str(), W_OK) == 0, "cannot write to the model folder {}", name);
  File lock(folder);
  WEFT_CHECK(lock.try_lock(), "another run is training in {}", name);
  WEFT_CHECK(init.empty() || !fs::equivalent(init, folder, error),
             "{} is the model to start from, which is only read; save to another folder", name);
  files.emplace_back(flags_file);
  for (const std::string_view file : files) {
    WEFT_CHECK(overwrite || !fs::exists(folder / file, error),
               "{} already holds a {}; choose another folder, or pass --overwrite", name, file);
  }
  return lock;
}

void log_progress(const TrainState& state, std::string_view validation, Device device) {
  // A GPU's captured steps have a pool of their own.
  const std::size_t peak_bytes =
      device == Device::cpu() ? current_pool(device).stats().peak_in_use : peak_reserved(device);
  log_info(fmt::format("epoch {}  step {}  loss {:.3f}{}  {:.0f} tokens/s  {} MB", state.epoch,
                       state.step, state.loss, validation, state.tokens_per_second,
                       peak_bytes >> 20));
}

}  // namespace weft
