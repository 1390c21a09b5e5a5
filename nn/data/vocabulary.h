#pragma once

#include <weft/nn/data/batch.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sentencepiece {
class SentencePieceProcessor;
}

namespace weft {

class MarianVocabulary;

/// SentencePiece subwords. Weft's own lose nothing: text is not normalised, and characters that
/// have no piece are spelled in bytes, so decode(encode(text)) is the text. Those of a Marian model
/// differ between the two sides, normalise text, and make such characters unknown.
class Vocabulary {
 public:
  /// What SentencePiece writes for a space.
  static constexpr std::string_view space_mark = "\u2581";

  enum class Unit : std::uint8_t {
    Sentence,  ///< its first word gets the same pieces as a word after a space
    Stretch,   ///< of running text: encodings can be joined, and indentation has pieces
  };

  /// Learns byte-pair merges. If the lines cannot support `size` pieces, there are fewer, and the
  /// log says so. Each `reserved` symbol is one piece wherever it stands.
  static Vocabulary train(const std::vector<std::string>& lines, int64_t size,
                          Unit unit = Unit::Sentence,
                          const std::vector<std::string>& reserved = {});
  /// Throws unless `train` can reserve these symbols.
  static void check_reserved(const std::vector<std::string>& symbols);
  /// Any SentencePiece model that has byte fallback and the ids in `token`. It may normalise text.
  /// Or a file that holds what `serialized` gave.
  static Vocabulary open(const std::filesystem::path& path);
  /// From a folder's source.spm, target.spm and vocab.json. The ids are not those of vocab.json:
  /// <unk>, <pad> and </s> move to the front, to be those in `token`.
  static Vocabulary open_marian(const std::filesystem::path& folder);

  bool is_marian() const { return marian_ != nullptr; }
  /// The same pieces under the same ids, for writing Marian's files. Throws if that cannot be.
  std::shared_ptr<const MarianVocabulary> as_marian() const;

  int64_t size() const;
  Ids encode(std::string_view text) const;
  /// For a translator's output side, where that has subwords of its own.
  Ids encode_target(std::string_view text) const;
  std::string decode(std::span<const int64_t> ids) const;
  /// What a piece stands for, which may be part of a character. Nothing for a reserved id.
  std::string bytes_of(int64_t id) const;
  /// The piece for one raw byte. Only Weft's own subwords have this and the next.
  int64_t byte_id(unsigned char byte) const;
  /// The piece for a space by itself.
  int64_t space_id() const;
  /// The ids that a line of text cannot hold: unknown, start, line breaks and NUL.
  Ids unwritable_ids() const;
  /// Those that write nothing but white space.
  Ids blank_ids() const;
  /// Whether the piece comes after a space.
  bool starts_word(int64_t id) const;
  /// The contents of a SentencePiece model file, or Marian's three files packed into one.
  const std::string& serialized() const { return serialized_; }

 private:
  Vocabulary(std::string serialized, std::string_view origin);
  explicit Vocabulary(MarianVocabulary marian);
  int64_t own_id(std::string_view piece) const;

  std::string serialized_;
  /// One of these two is set.
  std::shared_ptr<sentencepiece::SentencePieceProcessor> processor_;
  std::shared_ptr<const MarianVocabulary> marian_;
};

}  // namespace weft
