#pragma once

#include <weft/nn/data/vocabulary.h>
#include <weft/nn/models/transformer.h>

#include <filesystem>

namespace weft {

/// A Transformer with its vocabulary: what a model folder holds.
struct TranslationModel {
  /// The most subwords in a sentence that is trained on or translated in one piece.
  static constexpr int64_t max_sentence_length = 256;
  static constexpr const char* weights_file = "model.safetensors";
  static constexpr const char* vocabulary_file = "vocabulary.spm";

  Vocabulary vocabulary;
  Params params;
  Transformer transformer;

  /// Untrained. The vocabulary's size replaces the config's.
  static TranslationModel create(const Vocabulary& vocabulary, TransformerConfig config,
                                 const ParamsOptions& options = {});
  /// One of Weft's folders, or a Marian (OPUS-MT) folder of Hugging Face's.
  /// It translates fastest with `options.serving`. `dropouts` matter only for further training.
  static TranslationModel open(const std::filesystem::path& folder,
                               const ParamsOptions& options = {}, const Dropouts& dropouts = {});
  /// Into a folder that exists.
  void save(const std::filesystem::path& folder) const;

  Device device() const { return transformer.s.options().device; }
};

}  // namespace weft
