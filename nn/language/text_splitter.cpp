#include <weft/nn/language/text_splitter.h>
#include <weft/nn/language/tokenizer_fields.h>

namespace weft {
namespace {

/// GPT-2's words: contractions, runs of letters, digits or marks with one space before, and spaces.
constexpr std::string_view byte_level_words =
    R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)";

/// The files' expressions are written for Oniguruma.
Pattern translated(std::string_view expression) {
  static const Pattern read_otherwise(R"((?x)
      \\[^sSpPdrntf[:punct:]]              # escapes such as \h and \w
    | \\[pP](?!\{[LMNPSZC][a-z]?\})        # properties other than general categories
    | && | (?<!\\)\[(?:\\.|[^]\\])*\[      # classes within classes
    | \d\}[+?] | \{,                       # these forms of a count
    | \((?:\*|\?(?![:=!<>]|i:))            # verbs, and flags other than i
  )");
  WEFT_CHECK(!read_otherwise.occurs_in(expression), "the Split pattern {} is not supported",
             shown(expression));
  // PCRE2's \s takes U+180E too. Other escapes are skipped whole, so that \\s stays as it is.
  static const Pattern space(R"(\\s|\\.(*SKIP)(*FAIL))");
  static const Pattern not_space(R"(\\S|\\.(*SKIP)(*FAIL))");
  const std::string exact = space.replace_all(expression, R"(\p{White_Space})");
  return Pattern("(?m)" + not_space.replace_all(exact, R"(\P{White_Space})"));
}

Pattern split_pattern(const Json& step) {
  require_usual(step, "Split", "behavior", "Isolated");
  require_usual(step, "Split", "invert", false);
  const Json& pattern = step.at("pattern");
  if (pattern.contains("Regex")) return translated(pattern.at("Regex").get<std::string>());
  static const Pattern special(R"([\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E])");
  return Pattern(special.replace_all(pattern.at("String").get<std::string>(), R"(\$0)"));
}

}  // namespace

void AddedTokens::add(const std::string& text, std::int32_t id) {
  WEFT_CHECK(!text.empty(), "added token {} is empty", id);
  ids_[text] = id;
  first_bytes_.set(static_cast<unsigned char>(text[0]));
  sizes_.insert(text.size());
}

void AddedTokens::split(std::string_view text, std::vector<std::int32_t>& ids,
                        const VisitText& visit) const {
  std::size_t done = 0;
  for (std::size_t at = 0; at < text.size() && !ids_.empty(); at = std::max(at + 1, done)) {
    if (!first_bytes_[static_cast<unsigned char>(text[at])]) continue;
    for (const std::size_t size : sizes_) {
      const auto found = ids_.find(text.substr(at, size));
      if (found == ids_.end()) continue;
      visit(text.substr(done, at - done));
      ids.push_back(found->second);
      done = at + found->first.size();
      break;
    }
  }
  visit(text.substr(done));
}

PreTokenizer::PreTokenizer(const Json& description) {
  constexpr std::size_t most_steps = 32;
  const std::vector<const Json*> steps = steps_of(description, "pretokenizers");
  WEFT_CHECK(!steps.empty(), "a tokenizer with no ByteLevel pre-tokenizer is not supported");
  WEFT_CHECK(steps.size() <= most_steps, "it has more than {} pre-tokenizers", most_steps);
  for (const Json* step : steps) {
    const Json& type = member(*step, "type");
    WEFT_CHECK(type == "ByteLevel" || type == "Split" || type == "Digits",
               "the pre-tokenizer {} is not supported", shown(type));
    WEFT_CHECK((type == "ByteLevel") == (step == steps.back()),
               "pre-tokenizers are supported only with ByteLevel as the last of them");
    if (type == "Split") {
      steps_.push_back(split_pattern(*step));
    } else if (type == "Digits") {
      steps_.emplace_back(flag_in(*step, "individual_digits", false) ? R"(\p{N})" : R"(\p{N}+)");
    } else {
      // The space would come back from decoding, and would part a prompt from its completion.
      require_usual(*step, "ByteLevel", "add_prefix_space", false);
      if (flag_in(*step, "use_regex", true)) steps_.push_back(translated(byte_level_words));
    }
  }
}

void PreTokenizer::split_from(std::size_t step, std::string_view text,
                              const VisitText& visit) const {
  if (step == steps_.size()) return visit(text);
  steps_[step].split(text, [&](std::string_view part, bool) { split_from(step + 1, part, visit); });
}

}  // namespace weft
