// NumPy's .npy format.
#pragma once

#include <weft/core/tensor.h>

#include <filesystem>

namespace weft {

/// NumPy has no bf16, so that is written as f32. Replaces the file only once the new one is whole.
void save_npy(const std::filesystem::path& path, const Tensor& x);
/// Reads either byte order and either layout. 8- and 16-bit integers become i32, and uint32 i64.
Tensor load_npy(const std::filesystem::path& path, Device device = default_device());

}  // namespace weft
