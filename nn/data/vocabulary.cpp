#include <sentencepiece_processor.h>
#include <sentencepiece_trainer.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/text.h>
#include <weft/nn/data/vocabulary.h>

#include <algorithm>

namespace weft {
namespace {

/// What SentencePiece writes for a space.
constexpr std::string_view space_mark = "\u2581";

class LineIterator final : public sentencepiece::SentenceIterator {
 public:
  explicit LineIterator(const std::vector<std::string>& lines) : rest_(lines) {}

  bool done() const override { return rest_.empty(); }
  void Next() override { rest_ = rest_.subspan(1); }
  const std::string& value() const override { return rest_.front(); }
  sentencepiece::util::Status status() const override { return {}; }

 private:
  std::span<const std::string> rest_;
};

}  // namespace

Vocabulary::Vocabulary(std::string serialized, std::string_view origin)
    : serialized_(std::move(serialized)),
      processor_(std::make_shared<sentencepiece::SentencePieceProcessor>()) {
  WEFT_CHECK(processor_->LoadFromSerializedProto(serialized_).ok(),
             "{} is not a SentencePiece model", origin);
  WEFT_CHECK(processor_->bos_id() == token::start && processor_->eos_id() == token::end &&
                 processor_->IsByte(static_cast<int>(byte_id(0))),
             "{} needs byte fallback, and start and end tokens with ids {} and {}", origin,
             token::start, token::end);
}

Vocabulary Vocabulary::train(const std::vector<std::string>& lines, int64_t size, Unit unit) {
  constexpr std::size_t longest_used = 4192;  // SentencePiece passes over longer lines
  const auto is_used = [](const std::string& line) {
    return line.size() <= longest_used && !is_blank(line);
  };
  WEFT_CHECK(std::ranges::any_of(lines, is_used),
             "cannot train a vocabulary: every line is blank or longer than {} bytes",
             longest_used);
  LineIterator iterator(lines);
  std::string model;
  const bool is_sentence = unit == Unit::Sentence;
  const auto status = sentencepiece::SentencePieceTrainer::Train(
      {{"model_type", "bpe"},
       {"vocab_size", std::to_string(size)},
       {"hard_vocab_limit", "false"},
       {"byte_fallback", "true"},
       {"character_coverage", "0.99995"},
       {"normalization_rule_name", "identity"},
       {"remove_extra_whitespaces", "false"},
       {"add_dummy_prefix", is_sentence ? "true" : "false"},
       {"allow_whitespace_only_pieces", is_sentence ? "false" : "true"},
       {"minloglevel", "2"}},
      &iterator, &model);
  WEFT_CHECK(status.ok(),
             "cannot train {} subwords, which must include 259 reserved ones and the text's "
             "characters: {}",
             size, status.message());
  Vocabulary vocabulary(std::move(model), "the trained vocabulary");
  if (vocabulary.size() < size) {
    log_info(fmt::format("the text supports only {} of the {} subwords asked for",
                         vocabulary.size(), size));
  }
  return vocabulary;
}

Vocabulary Vocabulary::open(const std::filesystem::path& path) {
  const File file(path);
  return {file.read_at(0, file.size()), file.name()};
}

int64_t Vocabulary::size() const { return processor_->GetPieceSize(); }

std::string Vocabulary::bytes_of(int64_t id) const {
  const auto number = static_cast<int>(id);
  if (processor_->IsControl(number) || processor_->IsUnknown(number)) return {};
  std::string piece = processor_->IdToPiece(number);
  if (processor_->IsByte(number))  // as in <0x0A>
    return {static_cast<char>(std::stoi(piece.substr(1), nullptr, 16))};
  for (std::size_t at = 0; (at = piece.find(space_mark, at)) != std::string::npos;)
    piece.replace(at, space_mark.size(), 1, ' ');
  return piece;
}

int64_t Vocabulary::byte_id(unsigned char byte) const {
  return processor_->PieceToId(fmt::format("<0x{:02X}>", byte));
}

bool Vocabulary::starts_word(int64_t id) const {
  return processor_->IdToPiece(static_cast<int>(id)).starts_with(space_mark);
}

Ids Vocabulary::encode(std::string_view text) const {
  // The space mark itself would come back as a space. It goes in as NUL, which no piece holds, and
  // each NUL that comes out is then spelled as the bytes that it stood for.
  std::string disguised;
  std::vector<std::string_view> originals;
  while (!text.empty()) {
    const std::string_view next =
        text.substr(0, text.starts_with(space_mark) ? space_mark.size() : 1);
    disguised += next == space_mark ? '\0' : next[0];
    if (disguised.back() == '\0') originals.push_back(next);
    text.remove_prefix(next.size());
  }

  Ids ids;
  const int64_t nul = byte_id(0);
  auto original = originals.begin();
  for (const int id : processor_->EncodeAsIds(disguised)) {
    if (id != nul) {
      ids.push_back(id);
      continue;
    }
    for (const char byte : *original++) ids.push_back(byte_id(byte));
  }
  return ids;
}

std::string Vocabulary::decode(std::span<const int64_t> ids) const {
  for (const int64_t id : ids) {
    WEFT_CHECK(id >= 0 && id < size(), "decode: id {} is out of range for {} subwords", id, size());
  }
  return processor_->DecodeIds(std::vector<int>(ids.begin(), ids.end()));
}

}  // namespace weft
