// What both kinds of Vocabulary ask of SentencePiece. Not for users.
#pragma once

#include <sentencepiece_processor.h>

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace weft {

using SentencePieceModel = sentencepiece::SentencePieceProcessor;

/// The bytes of a file that holds subwords.
std::string read_subwords(const std::filesystem::path& path);
/// An error calls the bytes `origin`.
std::shared_ptr<SentencePieceModel> parse_sentencepiece(std::string_view bytes,
                                                        std::string_view origin);
/// What a piece stands for. It need not be one of the model's.
std::string piece_bytes(const SentencePieceModel& model, std::string piece);

}  // namespace weft
