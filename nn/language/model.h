#pragma once

#include <weft/nn/language/network.h>
#include <weft/nn/language/tokenizer.h>

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

/// A network with its tokenizer: what a model folder holds.
struct LanguageModel {
  Tokenizer tokenizer;
  Params params;
  LanguageNetwork network;
  /// The settings of the folder that it was opened from, by file name, for `save` to hand on.
  std::map<std::string, std::string> settings{};

  /// Untrained. The tokenizer's size replaces the config's `vocab`.
  static LanguageModel create(const Tokenizer& tokenizer, LanguageConfig config,
                              const ParamsOptions& options = {});
  /// A folder that `save` wrote, or a Hugging Face one of the GPT-2 or Llama family. `dropout`
  /// matters only for further training.
  static LanguageModel open(const std::filesystem::path& folder, const ParamsOptions& options = {},
                            double dropout = 0);
  /// Reads no more of a folder than its config.
  static LanguageConfig config_in(const std::filesystem::path& folder);

  /// The tokenizer's end token, and any others that the settings name.
  Ids end_tokens() const;

  /// Into a folder that exists.
  void save(const std::filesystem::path& folder) const;
  /// The names that the files of a model can have.
  static std::vector<std::string_view> file_names();
};

}  // namespace weft
