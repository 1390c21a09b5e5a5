#pragma once

#include <weft/nn/language/documents.h>
#include <weft/nn/language/token_stream.h>
#include <weft/nn/language/tokenizer.h>

#include <filesystem>
#include <string>
#include <vector>

namespace weft {

/// The text that a language model is trained or scored on, held in memory.
struct Corpus {
  std::string name{};
  /// Text or JsonLines.
  CorpusFormat format = CorpusFormat::Text;
  /// As read_documents gives them.
  std::vector<Document> documents{};

  static Corpus read(File file, const CorpusOptions& options = {});
  static Corpus read(const std::filesystem::path& path, const CorpusOptions& options = {});

  /// Views of every prompt and text, to make a Tokenizer from.
  std::vector<std::string_view> texts() const;
  /// The same as a CorpusFile of this file has.
  std::uint64_t fingerprint() const;
  /// Each document is the tokenizer's prefix, the prompt, the text and, in JSON lines, the end
  /// token. The begin token goes before a stream or an example whose text would else come first.
  /// With `apart`, every document is an example, as it is when the corpus has prompts.
  TokenStream encode(const Tokenizer& tokenizer, bool apart = false) const;
};

/// A corpus that stays in its file, which may be larger than memory.
class CorpusFile {
 public:
  /// Reads the file through, so that whatever is wrong with it is an error now.
  explicit CorpusFile(std::filesystem::path path, CorpusOptions options = {});

  std::string name() const { return path_.string(); }
  /// Of the documents and their line numbers, whatever the file's name, packing and encoding.
  std::uint64_t fingerprint() const { return fingerprint_; }

  /// Reads the file again. It is an error if it has changed.
  void for_each(const VisitDocument& visit) const;
  TextSource texts() const;
  /// As Corpus does, but into a `cache` file, which is mapped. One that is whole, and was made from
  /// the same documents with the same tokenizer, is used again.
  TokenStream encode(const Tokenizer& tokenizer, const std::filesystem::path& cache) const;

 private:
  std::filesystem::path path_;
  CorpusOptions options_;
  int64_t bytes_ = 0;
  bool has_prompts_ = false;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace weft
