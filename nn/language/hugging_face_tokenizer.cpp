// Reads the byte-level BPE of a Hugging Face folder, and refuses whatever else it may describe.
#include <weft/nn/data/byte_bpe.h>
#include <weft/nn/io/folder.h>
#include <weft/nn/language/text_splitter.h>
#include <weft/nn/language/tokenizer_fields.h>
#include <weft/nn/language/tokenizer_parts.h>

#include <algorithm>
#include <optional>

namespace weft {
namespace {

namespace fs = std::filesystem;

/// The file spells each byte as a visible character: a printable one of Latin-1 as itself, and the
/// others, in order, from U+0100 on. Nothing for a token that is not spelled so.
std::optional<std::string> bytes_spelled(std::string_view token) {
  static constexpr int none = -1;
  static const auto byte_of = [] {
    std::array<int, 0x144> bytes{};
    bytes.fill(none);
    for (int byte = 0, next = 0x100; byte < 0x100; ++byte) {
      const bool printable = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
      bytes[printable ? byte : next++] = byte;
    }
    return bytes;
  }();
  std::string bytes;
  for (std::size_t i = 0; i < token.size(); ++i) {
    std::size_t code = static_cast<unsigned char>(token[i]);
    if (code >= 0x80) code = (code - 0xC0) << 6 | (token[++i] & 0x3F);  // JSON is valid UTF-8
    if (code >= byte_of.size() || byte_of[code] == none) return std::nullopt;
    bytes += static_cast<char>(byte_of[code]);
  }
  return bytes;
}

/// The tokens as the file spells them, and the bytes of each.
struct TokenTable {
  StringMap<std::int32_t> ids;
  std::vector<std::string> pieces;

  std::int32_t id_of(std::string_view token) const {
    const auto found = ids.find(token);
    WEFT_CHECK(found != ids.end(), "{} is not in the vocabulary", shown(token));
    return found->second;
  }

  std::int32_t checked(const Json& id) const {
    WEFT_CHECK(id.is_number_unsigned() && id.get<std::uint64_t>() < pieces.size(),
               "{} is not the id of one of {} tokens", shown(id), pieces.size());
    return id.get<std::int32_t>();
  }
};

void check_supported(const Json& file) {
  const Json& model = file.at("model");
  require_usual(model, "a model", "type", "BPE");
  WEFT_CHECK(model.contains("merges"), "a model with no merges is not supported, only BPE");
  require_usual(model, "BPE", "byte_fallback", false);
  require_usual(model, "BPE", "dropout", 0);
  require_usual(model, "BPE", "continuing_subword_prefix", "");
  require_usual(model, "BPE", "end_of_word_suffix", "");
  for (const Json* step : steps_of(member(file, "normalizer"), "normalizers"))
    fail("the normalizer {} is not supported", shown(member(*step, "type")));
  for (const Json* step : steps_of(member(file, "decoder"), "decoders"))
    require_usual(*step, "a decoder", "type", "ByteLevel");
}

ByteBpe::Merge merge_from(const Json& merge, const TokenTable& table) {
  const auto joining = [&](const std::string& left, const std::string& right) {
    return ByteBpe::Merge{table.id_of(left), table.id_of(right), table.id_of(left + right)};
  };
  if (merge.is_array() && merge.size() == 2) return joining(merge[0], merge[1]);
  const std::string both = merge.is_string() ? merge.get<std::string>() : "";  // in older files
  const std::size_t space = both.find(' ');
  WEFT_CHECK(space != std::string::npos, "a merge must be two tokens, not {}", shown(merge));
  return joining(both.substr(0, space), both.substr(space + 1));
}

/// Also fills the table.
ByteBpe read_model(const Json& model, TokenTable& table) {
  const Json& vocabulary = member(model, "vocab");
  WEFT_CHECK(vocabulary.is_object(), "vocab must be an object, not {}", shown(vocabulary));
  table.pieces.resize(vocabulary.size());
  table.ids.reserve(vocabulary.size());
  StringMap<std::int32_t> ids_of_bytes(vocabulary.size());
  for (const auto& [token, number] : vocabulary.items()) {
    const std::int32_t id = table.checked(number);
    WEFT_CHECK(table.pieces[id].empty(), "two tokens have the id {}", id);
    const std::optional<std::string> bytes = bytes_spelled(token);
    if (bytes) ids_of_bytes.emplace(*bytes, id);
    table.pieces[id] = bytes.value_or(token);
    table.ids.emplace(token, id);
  }
  std::vector<ByteBpe::Merge> merges;
  for (const Json& merge : list_in(model, "merges")) merges.push_back(merge_from(merge, table));
  return {std::move(ids_of_bytes), merges, flag_in(model, "ignore_merges", false)};
}

/// Those that are not "normalized" come first: they are looked for before the others.
std::array<AddedTokens, 2> read_added_tokens(const Json& tokens, TokenTable& table) {
  std::array<AddedTokens, 2> added;
  for (const Json& token : tokens) {
    const auto text = token.at("content").get<std::string>();
    for (const char* option : {"single_word", "lstrip", "rstrip"})
      require_usual(token, "the added token " + shown(text), option, false);
    const auto [entry, is_new] = table.ids.emplace(text, table.pieces.size());
    if (is_new) table.pieces.push_back(text);
    WEFT_CHECK(member(token, "id") == entry->second, "the added token {} has the id {}, not {}",
               shown(text), shown(member(token, "id")), entry->second);
    added[flag_in(token, "normalized", false) ? 1 : 0].add(text, entry->second);
  }
  return added;
}

/// What the post-processor's template puts before a text.
Ids read_prefix(const Json& post_processor, const TokenTable& table) {
  Ids prefix;
  for (const Json* step : steps_of(post_processor, "processors")) {
    const Json& type = member(*step, "type");
    if (type == "ByteLevel") continue;  // it only adjusts offsets
    WEFT_CHECK(type == "TemplateProcessing", "the post-processor {} is not supported", shown(type));
    Ids before;
    bool has_text = false;
    for (const Json& item : list_in(*step, "single")) {
      WEFT_CHECK(!has_text, "TemplateProcessing with tokens after the text is not supported");
      has_text = item.contains("Sequence");
      if (has_text) continue;
      const auto name = item.at("SpecialToken").at("id").get<std::string>();
      for (const Json& id : step->at("special_tokens").at(name).at("ids"))
        before.push_back(table.checked(id));
    }
    prefix.insert(prefix.begin(), before.begin(), before.end());
  }
  return prefix;
}

/// The tokenizer's other files give a token as text, or as an object.
std::string text_of(const Json& token) { return token.is_object() ? token.at("content") : token; }

/// transformers adds the tokens that tokenizer_config.json lists to those of tokenizer.json.
void check_adds_nothing(const Json& config, const TokenTable& table) {
  require_usual(config, "a tokenizer", "split_special_tokens", false);
  for (const char* key :
       {"added_tokens_decoder", "additional_special_tokens", "extra_special_tokens"}) {
    for (const Json& token : member(config, key)) {
      WEFT_CHECK(table.ids.contains(text_of(token)),
                 "{} has {}, which {} lacks; load the tokenizer in transformers and save it again",
                 key, shown(text_of(token)), tokenizer_file::hugging_face);
    }
  }
}

/// `role` is bos or eos. The tokenizer's files name the token, or else the model's gives its id.
std::optional<int64_t> special_token(const fs::path& folder, const std::string& role,
                                     const TokenTable& table) {
  for (const char* name : {tokenizer_config_file, tokenizer_file::special_tokens, config_file}) {
    if (!is_present(folder / name)) continue;
    const Json config = read_json(folder / name);
    const auto read = [&]() -> std::optional<int64_t> {
      const Json& token = member(config, role + "_token");
      if (!token.is_null() && !text_of(token).empty()) return table.id_of(text_of(token));
      const Json& id = member(config, role + "_token_id");
      if (id.empty()) return std::nullopt;
      return table.checked(id.is_array() ? id[0] : id);
    };
    if (auto id = naming(fmt::format("{}, {}_token", (folder / name).string(), role), read))
      return id;
  }
  return std::nullopt;
}

struct Encoder {
  PreTokenizer words;
  ByteBpe bpe;
  std::array<AddedTokens, 2> added;

  void operator()(std::string_view text, UnknownText& unknown,
                  std::vector<std::int32_t>& ids) const {
    const VisitText encode_word = [&](std::string_view word) {
      if (bpe.encode(word, ids)) return;
      unknown.left_out = true;
      for (const char byte : word) {
        if (!bpe.has_piece(byte)) unknown.add(fmt::format("byte {:02X}", std::uint8_t(byte)));
      }
    };
    added[0].split(text, ids, [&](std::string_view between) {
      added[1].split(between, ids, [&](std::string_view rest) { words.split(rest, encode_word); });
    });
  }
};

/// Also fills the table.
Encoder read_encoder(const Json& file, TokenTable& table) {
  check_supported(file);
  Encoder encoder{PreTokenizer(member(file, "pre_tokenizer")), read_model(file.at("model"), table),
                  read_added_tokens(member(file, "added_tokens"), table)};
  // An unknown token matters only if some byte of UTF-8 has no piece.
  for (int byte = 0; byte <= 0xF4; ++byte) {
    if (byte != 0xC0 && byte != 0xC1 && !encoder.bpe.has_piece(byte))
      require_usual(file.at("model"), "BPE that lacks some bytes", "unk_token");
  }
  return encoder;
}

}  // namespace

TokenizerParts open_hugging_face_tokenizer(const fs::path& folder) {
  TokenizerParts parts{.kind = TokenizerKind::HuggingFace};
  for (const std::string_view name : tokenizer_file::of_hugging_face) {
    if (is_present(folder / name)) parts.files.emplace(name, read_small_file(folder / name));
  }
  TokenTable table;
  naming((folder / tokenizer_file::hugging_face).string(), [&] {
    const Json file = parse_object(parts.files[tokenizer_file::hugging_face]);
    parts.encode = read_encoder(file, table);
    parts.prefix = read_prefix(member(file, "post_processor"), table);
  });
  if (parts.files.contains(tokenizer_config_file)) {
    naming((folder / tokenizer_config_file).string(),
           [&] { check_adds_nothing(parse_object(parts.files[tokenizer_config_file]), table); });
  }
  const std::optional<int64_t> end = special_token(folder, "eos", table);
  if (!end) {
    fail("{} names no end token: its {} needs an eos_token", folder.string(),
         tokenizer_config_file);
  }
  parts.end_token = *end;
  parts.begin_token = special_token(folder, "bos", table).value_or(parts.end_token);
  parts.pieces = std::move(table.pieces);
  return parts;
}

}  // namespace weft
