#include <weft/core/check.h>
#include <weft/nn/data/sentencepiece_model.h>
#include <weft/nn/data/vocabulary.h>
#include <weft/nn/io/file.h>

#include <algorithm>

namespace weft {
namespace {

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

/// A protocol buffer that is cut between two fields still parses. A model's normaliser follows its
/// pieces, so it shows that they are all there.
bool reaches_normalizer(std::string_view bytes) {
  constexpr std::uint64_t normalizer_field = 3;
  while (!bytes.empty()) {
    if (take_varint(bytes) >> 3 == normalizer_field) return true;
    const std::size_t length = take_varint(bytes);
    bytes.remove_prefix(std::min(length, bytes.size()));
  }
  return false;
}

}  // namespace

std::string read_subwords(const std::filesystem::path& path) {
  constexpr std::size_t limit = std::size_t{256} << 20;
  check_rereadable(path);
  const File file(path);
  WEFT_CHECK(file.size() <= limit, "{} is not a SentencePiece model of at most {} MiB", file.name(),
             limit >> 20);
  return file.read_at(0, file.size());
}

std::shared_ptr<SentencePieceModel> parse_sentencepiece(std::string_view bytes,
                                                        std::string_view origin) {
  auto model = std::make_shared<SentencePieceModel>();
  WEFT_CHECK(reaches_normalizer(bytes) && model->LoadFromSerializedProto(bytes).ok(),
             "{} is not a SentencePiece model, or is cut short", origin);
  return model;
}

std::string piece_bytes(const SentencePieceModel& model, std::string piece) {
  const int id = model.PieceToId(piece);
  if (model.IsControl(id) || piece == model.IdToPiece(model.unk_id())) return {};
  if (model.IsByte(id))  // as in <0x0A>
    return {static_cast<char>(std::stoi(piece.substr(1), nullptr, 16))};
  for (std::size_t at = 0; (at = piece.find(Vocabulary::space_mark, at)) != std::string::npos;)
    piece.replace(at, Vocabulary::space_mark.size(), 1, ' ');
  return piece;
}

}  // namespace weft
