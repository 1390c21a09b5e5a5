// What the translator's and the language models' training runs share. For Weft's own sources.
#pragma once

#include <weft/core/device.h>
#include <weft/core/dtype.h>
#include <weft/nn/io/file.h>
#include <weft/nn/training/trainer.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// Keeps a run's flags beside its model.
inline constexpr const char* flags_file = "config.toml";

void check_can_train(Device device, DType precision);

/// Makes the folder, and returns a lock that keeps other runs out of it. Unless it may be
/// overwritten, it must have none of the model's `files`. It cannot be the model to start from.
File claim_model_folder(const std::filesystem::path& folder, const std::filesystem::path& init,
                        bool overwrite, std::vector<std::string_view> files);

/// One line, with the speed and the peak memory after whatever validation found.
void log_progress(const TrainState& state, std::string_view validation, Device device);

}  // namespace weft
