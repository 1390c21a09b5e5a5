#pragma once

#include <filesystem>
#include <string>

namespace weft::bench {

/// The folder in the user's cache that holds a preset, or "gpt2", with seeded random weights: in
/// f32/ and in int8/. It is written if it is not there.
std::filesystem::path stored_model(const std::string& model);

}  // namespace weft::bench
