#pragma once

#include <weft/nn/language/corpus.h>

#include <map>
#include <optional>

namespace weft {

struct LanguageData {
  /// `valid` may be empty.
  std::filesystem::path text{}, valid{};
  CorpusOptions options{};
};

/// A language model's way from files to tokens. Only the validation text is held in memory.
class LanguageCorpora {
 public:
  /// Reads and checks both files, and writes nothing.
  explicit LanguageCorpora(const LanguageData& data);

  /// What a run must not change if it is to be resumed. No file's name is in it.
  std::map<std::string, std::string> settings() const;
  /// Made from the training text, with at most `size` tokens.
  Tokenizer tokenizer(TokenizerKind kind, int64_t size) const;
  /// Keeps them in a file in the `cache` folder, or with no folder, in memory.
  TokenStream tokens(const Tokenizer& tokenizer, const std::filesystem::path& cache) const;

  const std::optional<Corpus>& valid() const { return valid_; }

 private:
  std::optional<Corpus> valid_;  // first, as it is quick to check
  CorpusFile text_;
};

}  // namespace weft
