#include <weft/nn/data/marian_vocabulary.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/io/file.h>
#include <weft/nn/io/json.h>

#include <algorithm>
#include <charconv>

namespace weft {
namespace {

/// By their ids in `token`.
constexpr std::array<const char*, 3> reserved_pieces = {"<unk>", "<pad>", "</s>"};
/// Then each file follows as its size, a line break and its bytes.
constexpr std::string_view packed_heading = "Weft's Marian vocabulary 1\n";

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

std::shared_ptr<SentencePieceModel> parse_side(std::string_view bytes, const std::string& origin) {
  WEFT_CHECK(reaches_normalizer(bytes), "{} is not a SentencePiece model, or is cut short", origin);
  return parse_sentencepiece(bytes, origin);
}

/// A language such as >>fra<< at the start of the text, or nothing.
std::string_view leading_tag(std::string_view text) {
  const std::size_t end = text.starts_with(">>") ? text.find("<<") : std::string_view::npos;
  return text.substr(0, end == std::string_view::npos ? 0 : end + 2);
}

std::vector<const std::string*> pieces_by_id(const Json& table) {
  std::vector<const std::string*> pieces(table.size());
  for (const auto& [piece, given] : table.get_ref<const Json::object_t&>()) {
    WEFT_CHECK(given.is_number_unsigned() && given.get<std::size_t>() < pieces.size(),
               "the id of {} is {}, but its {} pieces must have the ids from 0 to {}", shown(piece),
               shown(given), pieces.size(), pieces.size() - 1);
    const std::string*& place = pieces[given.get<std::size_t>()];
    WEFT_CHECK(place == nullptr, "{} and {} both have the id {}", shown(*place), shown(piece),
               shown(given));
    place = &piece;
  }
  return pieces;
}

}  // namespace

MarianVocabulary::MarianVocabulary(Files files, const std::string& prefix)
    : files_(std::move(files)),
      source_(parse_side(files_[0], prefix + file_names[0])),
      target_(parse_side(files_[1], prefix + file_names[1])) {
  naming(prefix + file_names[2], [&] { read_table(files_[2]); });
  for (int64_t id = token::end + 1; id < std::ssize(pieces_); ++id) {
    ids_.emplace(pieces_[id], id);
    const std::string bytes = bytes_of(id);
    if (bytes.find_first_of(std::string_view("\n\r\0", 3)) != std::string::npos)
      unwritable_.push_back(id);
    if (bytes.find_first_not_of(" \t") == std::string::npos) blank_.push_back(id);
  }
}

/// Also rewrites the text in one layout, so that equal vocabularies have equal bytes.
void MarianVocabulary::read_table(std::string& text) {
  const Json table = parse_object(text);
  for (const char* piece : reserved_pieces)
    WEFT_CHECK(table.contains(piece), "it has no {}", piece);
  const std::vector<const std::string*> pieces = pieces_by_id(table);
  for (const char* piece : reserved_pieces) marian_ids_.push_back(table[piece]);
  const Ids reserved = marian_ids_;
  for (int64_t id = 0; id < std::ssize(pieces); ++id) {
    if (!std::ranges::contains(reserved, id)) marian_ids_.push_back(id);
  }
  for (const int64_t id : marian_ids_) pieces_.push_back(*pieces[id]);
  text = table.dump(0) + '\n';
}

MarianVocabulary MarianVocabulary::open(const std::filesystem::path& folder) {
  return {{read_subwords(folder / file_names[0]), read_subwords(folder / file_names[1]),
           read_small_file(folder / file_names[2])},
          (folder / "").string()};
}

MarianVocabulary MarianVocabulary::like(const SentencePieceModel& model, const std::string& bytes) {
  // OPUS-MT's order. CTranslate2 needs <pad> to be last.
  Json table = {{reserved_pieces[token::end], 0},
                {reserved_pieces[token::unknown], 1},
                {reserved_pieces[token::start], model.GetPieceSize() - 1}};
  for (int id = token::end + 1; id < model.GetPieceSize(); ++id) {
    const std::string& piece = model.IdToPiece(id);
    WEFT_CHECK(!table.contains(piece) && leading_tag(piece).empty(),
               "its vocabulary has the piece {}, which MarianTokenizer treats in its own way",
               shown(piece));
    table[piece] = id - 1;
  }
  const std::string_view default_normalizer("\x1A\0", 2);
  const std::string side =
      reaches_normalizer(bytes) ? bytes : bytes + std::string(default_normalizer);
  return {{side, side, table.dump()}, ""};
}

std::string MarianVocabulary::packed() const {
  std::string bytes(packed_heading);
  for (const std::string& file : files_) bytes += fmt::format("{}\n{}", file.size(), file);
  return bytes;
}

bool MarianVocabulary::is_packed(std::string_view bytes) {
  return bytes.starts_with(packed_heading);
}

MarianVocabulary MarianVocabulary::unpack(std::string_view bytes, std::string_view origin) {
  bytes.remove_prefix(packed_heading.size());
  Files files;
  for (std::string& file : files) {
    std::size_t size = 0;
    const auto [end, error] = std::from_chars(bytes.data(), bytes.data() + bytes.size(), size);
    bytes.remove_prefix(end - bytes.data());
    WEFT_CHECK(error == std::errc() && size < bytes.size(), "{} is damaged or cut short", origin);
    file = bytes.substr(1, size);
    bytes.remove_prefix(1 + size);
  }
  return {std::move(files), fmt::format("{}: its ", origin)};
}

std::string MarianVocabulary::bytes_of(int64_t id) const {
  return id <= token::end ? "" : piece_bytes(*target_, piece(id));
}

Ids MarianVocabulary::encode(const SentencePieceModel& side, std::string_view text) const {
  Ids ids;
  const auto add = [&](std::string_view piece) {
    const auto found = ids_.find(piece);
    ids.push_back(found != ids_.end() ? found->second : token::unknown);
  };
  const std::string_view tag = leading_tag(text);
  if (!tag.empty()) add(tag);
  for (const std::string& piece : side.EncodeAsPieces(text.substr(tag.size()))) add(piece);
  return ids;
}

std::string MarianVocabulary::decode(std::span<const int64_t> ids) const {
  std::vector<std::string> pieces;
  for (const int64_t id : ids) {
    if (id > token::end) pieces.push_back(piece(id));
  }
  // Pieces that only the other side has come back with their marks.
  static const Pattern mark("\u2581");
  static const Pattern ends(R"(^\s+|\s+\z)");
  return ends.replace_all(mark.replace_all(target_->DecodePieces(pieces), " "), "");
}

}  // namespace weft
