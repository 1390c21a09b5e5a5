// The tokenizers that Weft makes from a text: characters, words and subwords.
#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/string_map.h>
#include <weft/nn/data/utf8.h>
#include <weft/nn/data/vocabulary.h>
#include <weft/nn/io/json.h>
#include <weft/nn/language/tokenizer_parts.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

using Tokens = std::vector<std::string>;

constexpr int format_version = 1;
/// In the order of TokenizerKind.
constexpr const char* kind_names[] = {"characters", "words", "subwords"};

/// Every list of characters or words begins with these.
const Tokens reserved_tokens = {"<unk>", "<eos>"};
constexpr std::int32_t unknown_id = 0;
constexpr std::int32_t end_id = 1;

std::string description(TokenizerKind kind, Json fields = {}) {
  fields["format"] = format_version;
  fields["kind"] = kind_names[static_cast<int>(kind)];
  return fields.dump(0) + '\n';
}

/// Visits the characters of a text, or its words and an end token for each newline.
template <class Visit>
void for_each_token(TokenizerKind kind, std::string_view text, const Visit& visit) {
  if (kind == TokenizerKind::Words) {
    static const Pattern word(R"(\S+|\n)");
    return word.split(text, [&](std::string_view part, bool is_word) {
      if (is_word) visit(part == "\n" ? reserved_tokens[end_id] : part);
    });
  }
  while (!text.empty()) {
    const std::size_t size = character_size(text[0]);
    visit(text.substr(0, size));
    text.remove_prefix(size);
  }
}

void check_utf8(Tokenizer::Texts texts) {
  for (const std::string_view text : texts) {
    WEFT_CHECK(text.empty() || Pattern::is_utf8(text),
               "cannot make a tokenizer from {}: it is not UTF-8", shown(text));
  }
}

/// The reserved tokens, then the others from the most frequent down.
Tokens frequent_tokens(TokenizerKind kind, Tokenizer::Texts texts, int64_t size) {
  check_utf8(texts);
  std::unordered_map<std::string_view, int64_t> counts;
  if (kind == TokenizerKind::Characters) counts["\n"] = 0;  // it is the prefix
  for (const std::string_view text : texts)
    for_each_token(kind, text, [&](std::string_view token) { ++counts[token]; });
  for (const std::string& token : reserved_tokens) counts.erase(token);

  std::vector<std::pair<int64_t, std::string_view>> ranked;
  ranked.reserve(counts.size());
  for (const auto& [token, count] : counts) ranked.emplace_back(-count, token);
  std::ranges::sort(ranked);
  Tokens tokens = reserved_tokens;
  for (const auto& [rank, token] : ranked) {
    if (std::ssize(tokens) < size) tokens.emplace_back(token);
  }
  return tokens;
}

TokenizerParts listed(TokenizerKind kind, const Tokens& tokens) {
  WEFT_CHECK(std::ranges::mismatch(reserved_tokens, tokens).in1 == reserved_tokens.end(),
             "the first tokens must be <unk> and <eos>");
  StringMap<std::int32_t> ids;
  for (const std::string& token : tokens)
    WEFT_CHECK(ids.emplace(token, ids.size()).second, "{} is listed twice", shown(token));
  const bool are_words = kind == TokenizerKind::Words;
  WEFT_CHECK(are_words || ids.contains("\n"), "the newline has no token");
  const int64_t newline = are_words ? end_id : ids.at("\n");

  Tokens pieces = tokens;
  pieces[end_id] = are_words ? "\n" : "";
  if (!are_words) pieces[unknown_id] = replacement_character;
  auto encode = [kind, ids = std::move(ids)](std::string_view text, UnknownText& unknown,
                                             std::vector<std::int32_t>& encoded) {
    for_each_token(kind, text, [&](std::string_view token) {
      const auto found = ids.find(token);
      if (found == ids.end()) unknown.add(token);
      encoded.push_back(found != ids.end() ? found->second : unknown_id);
    });
  };
  return {.kind = kind,
          .pieces = std::move(pieces),
          .encode = std::move(encode),
          .prefix = {newline},
          .begin_token = newline,
          .end_token = end_id,
          .files = {{tokenizer_file::learned, description(kind, {{"tokens", tokens}})}}};
}

/// Visits lines and the newlines between them. A long line comes in stretches that SentencePiece
/// can take, cut before a space where there is one.
void for_each_stretch(std::string_view text,
                      const std::function<void(std::string_view, bool is_line)>& visit) {
  static const Pattern stretch(R"([^\n]{1,1000}(?![^ \n])|[^\n]{1,1000})");
  stretch.split(text, visit);
}

TokenizerParts spelled_with(const Vocabulary& vocabulary) {
  Tokens pieces;
  for (int64_t id = 0; id < vocabulary.size(); ++id) pieces.push_back(vocabulary.bytes_of(id));
  const auto newline = static_cast<std::int32_t>(vocabulary.byte_id('\n'));
  auto encode = [=](std::string_view text, UnknownText&, std::vector<std::int32_t>& encoded) {
    for_each_stretch(text, [&](std::string_view stretch, bool is_line) {
      if (is_line) {
        std::ranges::copy(vocabulary.encode(stretch), std::back_inserter(encoded));
      } else {
        encoded.insert(encoded.end(), stretch.size(), newline);
      }
    });
  };
  return {.kind = TokenizerKind::Subwords,
          .pieces = std::move(pieces),
          .encode = std::move(encode),
          .prefix = {newline},
          .begin_token = newline,
          .end_token = token::end,
          .files = {{tokenizer_file::learned, description(TokenizerKind::Subwords)},
                    {tokenizer_file::subwords, vocabulary.serialized()}}};
}

}  // namespace

Tokenizer Tokenizer::characters(Texts texts) {
  constexpr auto kind = TokenizerKind::Characters;
  return Tokenizer(listed(kind, frequent_tokens(kind, texts, INT64_MAX)));
}

Tokenizer Tokenizer::words(Texts texts, int64_t size) {
  WEFT_CHECK(size > std::ssize(reserved_tokens),
             "a vocabulary of {} has no room for a word beside <unk> and <eos>", size);
  constexpr auto kind = TokenizerKind::Words;
  return Tokenizer(listed(kind, frequent_tokens(kind, texts, size)));
}

Tokenizer Tokenizer::subwords(Texts texts, int64_t size) {
  check_utf8(texts);
  // More text than this hardly changes the subwords, so a larger corpus gives every nth line.
  constexpr std::size_t sample_bytes = std::size_t{32} << 20;
  std::size_t bytes = 0;
  for (const std::string_view text : texts) bytes += text.size();
  const std::size_t every = bytes / sample_bytes + 1;
  Tokens sample;
  std::size_t lines = 0;
  for (const std::string_view text : texts) {
    for_each_stretch(text, [&](std::string_view stretch, bool is_line) {
      if (is_line && lines++ % every == 0) sample.emplace_back(stretch);
    });
  }
  return Tokenizer(spelled_with(Vocabulary::train(sample, size, Vocabulary::Unit::Stretch)));
}

TokenizerParts open_learned_tokenizer(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / tokenizer_file::learned;
  const Json fields = read_json(path);
  return naming(path.string(), [&] {
    WEFT_CHECK(member(fields, "format") == format_version,
               "its format is {}, but this release of Weft reads format {}",
               shown(member(fields, "format")), format_version);
    const Json& name = member(fields, "kind");
    const auto* const found =
        std::ranges::find_if(kind_names, [&](const char* known) { return name == known; });
    WEFT_CHECK(found != std::end(kind_names), "the kind {} is not known", shown(name));
    const auto kind = static_cast<TokenizerKind>(found - kind_names);
    return kind == TokenizerKind::Subwords
               ? spelled_with(Vocabulary::open(folder / tokenizer_file::subwords))
               : listed(kind, fields.at("tokens").get<Tokens>());
  });
}

}  // namespace weft
