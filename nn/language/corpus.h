#pragma once

#include <weft/nn/io/file.h>
#include <weft/nn/language/tokenizer.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace weft {

enum class CorpusFormat : std::uint8_t {
  /// JSON lines if the name ends in .jsonl, .ndjson or .json, or the text begins as an object does.
  Auto,
  Text,
  /// Each line has a "text", or a "prompt" and a "completion". Other keys are passed over.
  JsonLines,
};

struct CorpusOptions {
  CorpusFormat format = CorpusFormat::Auto;
  std::string encoding = "UTF-8";
};

/// A corpus as one run of tokens.
struct TokenStream {
  struct Example {
    int64_t start;  ///< in `ids`; it runs to the next one's start
    int64_t line;   ///< in the file
  };

  std::string name{};
  std::vector<std::int32_t> ids{};
  /// For each id, whether it is to be predicted. A prefix and a prompt are not, nor is the first.
  std::vector<bool> is_gold{};
  /// If documents are kept apart. A window then holds one example, and never part of the next.
  std::vector<Example> examples{};
  /// The size in UTF-8 of the text that is to be predicted.
  int64_t bytes = 0;

  int64_t gold_tokens() const;
};

/// The text that a language model is trained or scored on.
struct Corpus {
  static constexpr std::size_t max_line_bytes = std::size_t{1} << 30;

  struct Document {
    std::string prompt{};
    std::string text{};  ///< or the completion
    int64_t line = 1;
  };

  std::string name{};
  /// Text or JsonLines.
  CorpusFormat format = CorpusFormat::Text;
  /// Plain text is one document, in which every line ends in LF, whatever the file had.
  std::vector<Document> documents{};

  /// A file with nothing but white space is an error, and so is a malformed line.
  static Corpus read(File file, const CorpusOptions& options = {});
  static Corpus read(const std::filesystem::path& path, const CorpusOptions& options = {});

  /// Views of every prompt and text, to make a Tokenizer from.
  std::vector<std::string_view> texts() const;
  /// Each document is the tokenizer's prefix, the prompt, the text and, in JSON lines, the end
  /// token. The begin token goes before a stream or an example whose text would else come first.
  /// With `apart`, every document is an example, as it is when the corpus has prompts.
  TokenStream encode(const Tokenizer& tokenizer, bool apart = false) const;
};

}  // namespace weft
