#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/nn/data/marian_vocabulary.h>
#include <weft/nn/data/vocabulary.h>

namespace weft {

Vocabulary::Vocabulary(std::string serialized, std::string_view origin)
    : serialized_(std::move(serialized)), processor_(parse_sentencepiece(serialized_, origin)) {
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

Vocabulary::Vocabulary(MarianVocabulary marian)
    : serialized_(marian.packed()),
      marian_(std::make_shared<const MarianVocabulary>(std::move(marian))) {}

Vocabulary Vocabulary::open(const std::filesystem::path& path) {
  std::string bytes = read_subwords(path);
  if (MarianVocabulary::is_packed(bytes))
    return Vocabulary(MarianVocabulary::unpack(bytes, path.string()));
  return {std::move(bytes), path.string()};
}

Vocabulary Vocabulary::open_marian(const std::filesystem::path& folder) {
  return Vocabulary(MarianVocabulary::open(folder));
}

std::shared_ptr<const MarianVocabulary> Vocabulary::as_marian() const {
  if (marian_) return marian_;
  return std::make_shared<const MarianVocabulary>(MarianVocabulary::like(*processor_, serialized_));
}

int64_t Vocabulary::size() const {
  return marian_ ? std::ssize(marian_->marian_ids()) : processor_->GetPieceSize();
}

std::string Vocabulary::bytes_of(int64_t id) const {
  if (marian_) return marian_->bytes_of(id);
  return piece_bytes(*processor_, processor_->IdToPiece(static_cast<int>(id)));
}

int64_t Vocabulary::own_id(std::string_view piece) const {
  WEFT_CHECK(!marian_, "this needs subwords that can spell any bytes, which Marian's cannot");
  return processor_->PieceToId(piece);
}

int64_t Vocabulary::byte_id(unsigned char byte) const {
  return own_id(fmt::format("<0x{:02X}>", byte));
}

int64_t Vocabulary::space_id() const { return own_id(space_mark); }

Ids Vocabulary::unwritable_ids() const {
  if (marian_) return marian_->unwritable_ids();
  return {token::unknown, token::start, byte_id('\n'), byte_id('\r'), byte_id(0)};
}

Ids Vocabulary::blank_ids() const {
  if (marian_) return marian_->blank_ids();
  return {space_id(), byte_id(' '), byte_id('\t')};
}

bool Vocabulary::starts_word(int64_t id) const {
  return (marian_ ? marian_->piece(id) : processor_->IdToPiece(static_cast<int>(id)))
      .starts_with(space_mark);
}

Ids Vocabulary::encode_target(std::string_view text) const {
  return marian_ ? marian_->encode_target(text) : encode(text);
}

Ids Vocabulary::encode(std::string_view text) const {
  if (marian_) return marian_->encode_source(text);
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
  if (marian_) return marian_->decode(ids);
  return processor_->DecodeIds(std::vector<int>(ids.begin(), ids.end()));
}

}  // namespace weft
