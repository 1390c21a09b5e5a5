#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/text.h>
#include <weft/nn/io/json.h>
#include <weft/nn/language/documents.h>

#include <utility>

namespace weft {
namespace {

bool holds_json_lines(std::filesystem::path name, std::string_view first_line) {
  // Also a damaged first line, a list and indented JSON, none of which must pass as text.
  static const Pattern opening(R"((?x) ^\s* (?: (?:\[\s*)? \{\s* (?:["']|$)
                                              | \[\s* (?:"(?:[^"\\]++|\\.)*+"\s*[],] | \]?\s*$) ))");
  if (name.extension() == ".gz") name = name.stem();
  const std::filesystem::path ending = name.extension();
  return ending == ".jsonl" || ending == ".ndjson" || ending == ".json" ||
         opening.occurs_in(first_line);
}

/// Whether a part of plain text is to end before this line. Hugging Face's patterns join runs of
/// white space, so it waits a while for a line end that stands alone before a letter.
bool ends_part(std::string_view part, std::string_view line) {
  constexpr std::size_t least = std::size_t{1} << 20;
  static const Pattern letter(R"(^\p{L})");
  if (part.size() < least) return false;
  const char last = part[part.size() - 2];
  return part.size() >= 8 * least || (last > ' ' && last <= '~' && letter.occurs_in(line));
}

Document document_from(std::string_view line, int64_t number) {
  WEFT_CHECK(!trimmed(line).starts_with('['),
             "a list, but JSON lines have one object a line; jq -c '.[]' converts a list, and "
             "--format text reads it as plain text");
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

CorpusFormat read_documents(File file, const CorpusOptions& options, const VisitDocument& visit) {
  LineReader reader(std::move(file), options.encoding, Document::max_line_bytes);
  Document part;
  std::optional<std::string> line = reader.next();
  for (; line && is_blank(*line); line = reader.next()) part.text += *line + '\n';
  if (!line) fail("{} has no text", reader.name());

  if (options.format == CorpusFormat::Text ||
      (options.format == CorpusFormat::Auto && !holds_json_lines(reader.name(), *line))) {
    for (; line; line = reader.next()) {
      if (ends_part(part.text, *line))
        visit(std::exchange(part, {.line = reader.line(), .continues = true}));
      part.text.append(*line).push_back('\n');
    }
    visit(std::move(part));
    return CorpusFormat::Text;
  }
  bool has_text = false;
  for (; line; line = reader.next()) {
    if (is_blank(*line)) continue;
    Document document = naming(fmt::format("{}, line {}", reader.name(), reader.line()),
                               [&] { return document_from(*line, reader.line()); });
    has_text |= !document.prompt.empty() || !document.text.empty();
    visit(std::move(document));
  }
  WEFT_CHECK(has_text, "{} has no text: every line's is empty", reader.name());
  return CorpusFormat::JsonLines;
}

}  // namespace weft
