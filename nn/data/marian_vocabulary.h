#pragma once

#include <weft/nn/data/batch.h>
#include <weft/nn/data/sentencepiece_model.h>
#include <weft/nn/data/string_map.h>

#include <array>

namespace weft {

/// What is behind a Vocabulary of Marian's kind: a SentencePiece model for each side cuts the text,
/// and one table numbers the pieces of both. Ids are Weft's: <unk>, <pad> and </s> are those in
/// `token`, and the other pieces follow in Marian's order. Not for users.
class MarianVocabulary {
 public:
  static constexpr std::array<const char*, 3> file_names = {"source.spm", "target.spm",
                                                            "vocab.json"};
  /// In the order of `file_names`.
  using Files = std::array<std::string, 3>;

  /// An error names a file as `prefix` and its name.
  MarianVocabulary(Files files, const std::string& prefix);
  static MarianVocabulary open(const std::filesystem::path& folder);
  /// With the same ids as Weft's own `model`, whose file is `bytes`. Throws if MarianTokenizer
  /// would give its pieces another meaning.
  static MarianVocabulary like(const SentencePieceModel& model, const std::string& bytes);

  /// The three files as one, and back.
  std::string packed() const;
  static bool is_packed(std::string_view bytes);
  static MarianVocabulary unpack(std::string_view bytes, std::string_view origin);

  const Files& files() const { return files_; }
  /// The id that vocab.json has for each of Weft's.
  const Ids& marian_ids() const { return marian_ids_; }
  const std::string& piece(int64_t id) const { return pieces_.at(id); }
  std::string bytes_of(int64_t id) const;
  const Ids& unwritable_ids() const { return unwritable_; }
  const Ids& blank_ids() const { return blank_; }

  Ids encode_source(std::string_view text) const { return encode(*source_, text); }
  Ids encode_target(std::string_view text) const { return encode(*target_, text); }
  std::string decode(std::span<const int64_t> ids) const;

 private:
  void read_table(std::string& text);
  Ids encode(const SentencePieceModel& side, std::string_view text) const;

  Files files_;
  std::shared_ptr<const SentencePieceModel> source_, target_;
  std::vector<std::string> pieces_;
  /// Without the reserved pieces, which no text stands for.
  StringMap<int64_t> ids_;
  Ids marian_ids_, unwritable_{token::unknown, token::start}, blank_;
};

}  // namespace weft
