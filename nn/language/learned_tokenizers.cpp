// The tokenizers that Weft makes from a text: characters, words and subwords.
#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/streaming.h>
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

constexpr int tokenizer_version = 1;
/// In the order of TokenizerKind.
constexpr const char* kind_names[] = {"characters", "words", "subwords"};

/// Every list of characters or words begins with these.
const Tokens reserved_tokens = {"<unk>", "<eos>"};
constexpr std::int32_t unknown_id = 0;
constexpr std::int32_t end_id = 1;

std::string description(TokenizerKind kind, Json fields = {}) {
  fields["format"] = tokenizer_version;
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

void for_each_text(const TextSource& texts, const TextSource::Visit& visit) {
  texts.for_each([&](std::string_view text) {
    WEFT_CHECK(text.empty() || Pattern::is_utf8(text),
               "cannot make a tokenizer from {}: it is not UTF-8", shown(text));
    visit(text);
  });
}

/// The reserved tokens, then the others from the most frequent down.
Tokens frequent_tokens(TokenizerKind kind, const TextSource& texts, int64_t size) {
  StringMap<int64_t> counts;
  if (kind == TokenizerKind::Characters) counts["\n"] = 0;  // it is the prefix
  for_each_text(texts, [&](std::string_view text) {
    for_each_token(kind, text, [&](std::string_view token) {
      const auto found = counts.find(token);
      ++(found != counts.end() ? found->second : counts[std::string(token)]);
    });
  });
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

TokenizerParts spelled_with(const Vocabulary& vocabulary) {
  Tokens pieces;
  StringMap<std::int32_t> ids;  // a learned piece takes the place of an equal byte's
  for (std::int32_t id = 0; id < vocabulary.size(); ++id)
    ids[pieces.emplace_back(vocabulary.bytes_of(id))] = id;
  const int64_t newline = vocabulary.byte_id('\n');
  // No piece reaches into the spaces before the next word, and most words are a piece themselves.
  auto encode = [vocabulary, ids = std::move(ids)](std::string_view text, UnknownText&,
                                                   std::vector<std::int32_t>& encoded) {
    static const Pattern words(R"(\n| {0,1000}+[^ \n]{0,1000})");
    words.split(text, [&](std::string_view word, bool) {
      const auto found = ids.find(word);
      if (found != ids.end()) return encoded.push_back(found->second);
      std::ranges::copy(vocabulary.encode(word), std::back_inserter(encoded));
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

Tokenizer Tokenizer::characters(const TextSource& texts) {
  constexpr auto kind = TokenizerKind::Characters;
  return Tokenizer(listed(kind, frequent_tokens(kind, texts, INT64_MAX)));
}

Tokenizer Tokenizer::words(const TextSource& texts, int64_t size) {
  WEFT_CHECK(size > std::ssize(reserved_tokens),
             "a vocabulary of {} has no room for a word beside <unk> and <eos>", size);
  constexpr auto kind = TokenizerKind::Words;
  return Tokenizer(listed(kind, frequent_tokens(kind, texts, size)));
}

Tokenizer Tokenizer::subwords(const TextSource& texts, int64_t size) {
  constexpr double sample_bytes = 8 << 20;  // learning takes time and memory in proportion
  Sampler sampler(sample_bytes / static_cast<double>(std::max<int64_t>(texts.bytes, 1)));
  // SentencePiece passes over long lines, so they are cut, before a space where there is one.
  static const Pattern stretches(R"([^\n]{1,1000}(?![^ \n])|[^\n]{1,1000})");
  Tokens sample;
  for_each_text(texts, [&](std::string_view text) {
    stretches.split(text, [&](std::string_view stretch, bool is_line) {
      if (is_line && sampler.picks()) sample.emplace_back(stretch);
    });
  });
  return Tokenizer(spelled_with(Vocabulary::train(sample, size, Vocabulary::Unit::Stretch)));
}

TokenizerParts open_learned_tokenizer(const std::filesystem::path& folder) {
  const std::filesystem::path path = folder / tokenizer_file::learned;
  const Json fields = read_json(path);
  return naming(path.string(), [&] {
    WEFT_CHECK(member(fields, "format") == tokenizer_version,
               "its format is {}, but this release of Weft reads format {}",
               shown(member(fields, "format")), tokenizer_version);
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
