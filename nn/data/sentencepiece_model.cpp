#include <weft/core/check.h>
#include <weft/nn/data/sentencepiece_model.h>
#include <weft/nn/data/vocabulary.h>
#include <weft/nn/io/file.h>

namespace weft {

std::string read_subwords(const std::filesystem::path& path) {
  check_rereadable(path);
  return read_small_file(path, "SentencePiece model");
}

std::shared_ptr<SentencePieceModel> parse_sentencepiece(std::string_view bytes,
                                                        std::string_view origin) {
  auto model = std::make_shared<SentencePieceModel>();
  WEFT_CHECK(model->LoadFromSerializedProto(bytes).ok(), "{} is not a SentencePiece model", origin);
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
