#pragma once

#include <weft/nn/data/batch.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft {

struct TokenizerParts;

enum class TokenizerKind : std::uint8_t { Characters, Words, Subwords, HuggingFace };

/// Counts the characters, words or bytes that have no token of their own.
struct UnknownText {
  int64_t count = 0;
  std::string first{};
  /// Whether they were left out, for want of an unknown token to put in their place.
  bool left_out = false;

  void add(std::string_view text);
  /// Logs a warning about the text called `name`, unless the count is 0.
  void report(std::string_view name) const;
};

/// The texts that a tokenizer is made from, which need not be in memory.
struct TextSource {
  using Visit = std::function<void(std::string_view)>;

  TextSource(int64_t bytes, std::function<void(const Visit&)> for_each)
      : bytes(bytes), for_each(std::move(for_each)) {}
  TextSource(std::vector<std::string_view> texts);

  /// Of all the texts.
  int64_t bytes = 0;
  std::function<void(const Visit&)> for_each;
};

/// Turns UTF-8 text into a language model's tokens, and back. Copies share their tables, and
/// threads may share one.
class Tokenizer {
 public:
  /// A token for each character of the texts, one for any other, and an end token.
  static Tokenizer characters(const TextSource& texts);
  /// The most frequent words between white space, <unk> for the others, and <eos> for a line's end:
  /// at most `size` in all.
  static Tokenizer words(const TextSource& texts, int64_t size);
  /// At most `size` subwords, which can spell any text exactly. They are learned from about 8 MiB
  /// of the lines, if there are more.
  static Tokenizer subwords(const TextSource& texts, int64_t size);
  /// From a folder that `save` wrote, or a Hugging Face one with a byte-level BPE tokenizer.json.
  static Tokenizer open(const std::filesystem::path& folder);

  /// Into a folder that exists. Removes the files of any other tokenizer there.
  void save(const std::filesystem::path& folder) const;
  /// What `save` writes, by file name.
  const std::map<std::string, std::string>& files() const;
  /// The names that the files of a tokenizer of any kind can have.
  static std::span<const std::string_view> file_names();

  TokenizerKind kind() const;
  int64_t size() const;
  /// What stands before every text: a newline's token, or whatever a Hugging Face tokenizer's
  /// template puts there, which for GPT-2 is nothing.
  const Ids& prefix() const;
  /// What a first token is predicted from, when nothing else stands before it.
  int64_t begin_token() const;
  /// Ends a document or a completion; for words, also a line.
  int64_t end_token() const;

  /// Without the prefix or an end token. Logs a warning if some of the text is unknown.
  Ids encode(std::string_view text) const;
  Ids encode(std::string_view text, UnknownText& unknown) const;
  /// Appends to `ids`, which take half the memory.
  void encode(std::string_view text, UnknownText& unknown, std::vector<std::int32_t>& ids) const;
  /// The prefix and the text; the begin token if both are empty.
  Ids encode_prompt(std::string_view text) const;
  /// Bytes that form no character become U+FFFD.
  std::string decode(std::span<const int64_t> ids) const;

 private:
  friend class StreamDecoder;
  explicit Tokenizer(TokenizerParts parts);

  std::shared_ptr<const TokenizerParts> parts_;
};

/// Decodes tokens as they come, and holds back the bytes of a character until it is whole.
class StreamDecoder {
 public:
  /// `before` is the text that the tokens go on from. It decides whether a word needs a space.
  explicit StreamDecoder(Tokenizer tokenizer, std::string_view before = {});

  /// The text that this token completes, which may be none.
  std::string next(int64_t id);
  /// U+FFFD if a character was left unfinished.
  std::string finish();

 private:
  Tokenizer tokenizer_;
  std::string held_;
  bool after_space_;
};

}  // namespace weft
