#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/text.h>
#include <weft/nn/io/json.h>
#include <weft/nn/language/corpus.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

bool holds_json_lines(const std::filesystem::path& name, std::string_view first_line) {
  static const Pattern opening(R"(^\s*\{\s*["'])");  // a damaged first line must not pass as text
  const std::filesystem::path ending = name.extension();
  return ending == ".jsonl" || ending == ".ndjson" || ending == ".json" ||
         opening.occurs_in(first_line);
}

Corpus::Document document_from(std::string_view line, int64_t number) {
  WEFT_CHECK(!trimmed(line).starts_with('['),
             "a list, but JSON lines have one object a line; jq -c '.[]' converts a list");
  Json fields;
  try {
    fields = parse_object(line);
  } catch (const Json::parse_error& error) {
    const std::string problem = reason(error);  // which counts this line as line 1
    fail("bad JSON at byte {}{}; for plain text, pass --format text", error.byte,
         problem.substr(problem.find(':')));
  }
  const auto take = [&](const char* key) {
    WEFT_CHECK(fields.contains(key),
               R"(no "{}"; a line needs a "text", or a "prompt" and a "completion")", key);
    WEFT_CHECK(fields[key].is_string(), R"("{}" must be a string, not {})", key,
               shown(fields[key]));
    return std::move(fields[key].get_ref<std::string&>());
  };
  // A table that holds both kinds of line writes null for the keys of the other kind.
  if (member(fields, "prompt").is_null() && member(fields, "completion").is_null())
    return {.text = take("text"), .line = number};
  WEFT_CHECK(member(fields, "text").is_null(),
             R"(a "text" beside a "prompt" or a "completion"; keep one kind or the other)");
  return {take("prompt"), take("completion"), number};
}

}  // namespace

int64_t TokenStream::gold_tokens() const { return std::ranges::count(is_gold, true); }

Corpus Corpus::read(const std::filesystem::path& path, const CorpusOptions& options) {
  return read(File(path), options);
}

Corpus Corpus::read(File file, const CorpusOptions& options) {
  Corpus corpus{file.name(), options.format};
  LineReader reader(std::move(file), options.encoding, max_line_bytes);
  std::string text;
  int64_t number = 1;
  std::optional<std::string> line = reader.next();
  for (; line && is_blank(*line); line = reader.next(), ++number) text += *line + '\n';
  if (!line) fail("{} has no text", corpus.name);
  if (corpus.format == CorpusFormat::Auto) {
    corpus.format =
        holds_json_lines(corpus.name, *line) ? CorpusFormat::JsonLines : CorpusFormat::Text;
  }

  if (corpus.format == CorpusFormat::Text) {
    for (; line; line = reader.next()) text.append(*line).push_back('\n');
    corpus.documents.push_back({.text = std::move(text)});
    return corpus;
  }
  for (; line; line = reader.next(), ++number) {
    if (is_blank(*line)) continue;
    corpus.documents.push_back(naming(fmt::format("{}, line {}", corpus.name, number),
                                      [&] { return document_from(*line, number); }));
  }
  WEFT_CHECK(!std::ranges::all_of(corpus.texts(), &std::string_view::empty),
             "{} has no text: every line's is empty", corpus.name);
  return corpus;
}

std::vector<std::string_view> Corpus::texts() const {
  std::vector<std::string_view> texts;
  for (const Document& document : documents) {
    if (!document.prompt.empty()) texts.emplace_back(document.prompt);
    texts.emplace_back(document.text);
  }
  return texts;
}

TokenStream Corpus::encode(const Tokenizer& tokenizer, bool apart) const {
  apart |=
      std::ranges::any_of(documents, [](const Document& each) { return !each.prompt.empty(); });
  TokenStream stream{name};
  std::vector<std::int32_t>& ids = stream.ids;
  const auto append = [&](int64_t id) { ids.push_back(static_cast<std::int32_t>(id)); };
  UnknownText unknown;
  for (const auto& [prompt, text, line] : documents) {
    if (apart) stream.examples.push_back({std::ssize(ids), line});
    const std::size_t start = apart ? ids.size() : 0;
    std::ranges::for_each(tokenizer.prefix(), append);
    tokenizer.encode(prompt, unknown, ids);
    if (ids.size() == start) append(tokenizer.begin_token());
    stream.is_gold.resize(ids.size(), false);
    tokenizer.encode(text, unknown, ids);
    if (format == CorpusFormat::JsonLines) append(tokenizer.end_token());
    stream.is_gold.resize(ids.size(), true);
    stream.bytes += std::ssize(text);
  }
  unknown.report(name);
  return stream;
}

}  // namespace weft
