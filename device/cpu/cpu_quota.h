#pragma once

#include <filesystem>
#include <optional>

namespace weft::cpu {

/// The tightest CPU quota on this process's control group (v1 or v2) or its ancestors, in whole
/// CPUs. `root` is where /proc and /sys are found.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace weft::cpu
