#include <sentencepiece_processor.h>
#include <weft/core/check.h>
#include <weft/nn/data/vocabulary.h>
#include <weft/nn/io/file.h>

namespace weft {

Vocabulary::Vocabulary(std::string serialized, std::string_view origin)
    : serialized_(std::move(serialized)),
      processor_(std::make_shared<sentencepiece::SentencePieceProcessor>()) {
  WEFT_CHECK(processor_->LoadFromSerializedProto(serialized_).ok(),
             "{} is not a SentencePiece model", origin);
  const Ids found = {processor_->unk_id(), processor_->bos_id(), processor_->eos_id()};
  const Ids needed = {token::unknown, token::start, token::end};
  WEFT_CHECK(found == needed,
             "{} has the ids {} for unknown, start and end, but Weft needs {}, as spm_train gives "
             "them by default",
             origin, fmt::join(found, ", "), fmt::join(needed, ", "));
  WEFT_CHECK(processor_->IsByte(static_cast<int>(byte_id(0))),
             "{} would lose characters that it has no piece for; make it with --byte_fallback",
             origin);
}

Vocabulary Vocabulary::open(const std::filesystem::path& path) {
  constexpr std::size_t limit = std::size_t{256} << 20;
  check_rereadable(path);
  const File file(path);
  WEFT_CHECK(file.size() <= limit, "{} is not a SentencePiece model of at most {} MiB", file.name(),
             limit >> 20);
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

int64_t Vocabulary::space_id() const { return processor_->PieceToId(space_mark); }

Ids Vocabulary::unwritable_ids() const {
  return {token::unknown, token::start, byte_id('\n'), byte_id('\r'), byte_id(0)};
}

Ids Vocabulary::blank_ids() const { return {space_id(), byte_id(' '), byte_id('\t')}; }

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
