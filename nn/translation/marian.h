// Hugging Face's Marian (OPUS-MT) folders. TranslationModel::open reads them.
#pragma once

#include <weft/nn/translation/model.h>

#include <filesystem>

namespace weft {

/// Writes a folder for MarianMTModel and MarianTokenizer of transformers, in f32. The folder must
/// be new or empty. Throws, before it writes anything, for a model that Marian cannot express.
void export_marian(const TranslationModel& model, const std::filesystem::path& folder);

namespace detail {

/// Whether the folder has any of Marian's files, and not the vocabulary of one of Weft's.
bool is_marian_folder(const std::filesystem::path& folder);
TranslationModel open_marian(const std::filesystem::path& folder, const ParamsOptions& options,
                             const Dropouts& dropouts);

}  // namespace detail

}  // namespace weft
