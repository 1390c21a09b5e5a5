#include <fmt/ranges.h>
#include <sentencepiece_trainer.h>
#include <weft/core/check.h>
#include <weft/core/log.h>
#include <weft/nn/data/merges.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/data/text.h>
#include <weft/nn/data/vocabulary.h>

#include <algorithm>
#include <array>
#include <bit>

namespace weft {
namespace {

using Strings = std::vector<std::string>;
/// SentencePiece's own, or Abseil's from version 0.2.2.
using Status = decltype(std::declval<sentencepiece::SentenceIterator>().status());

constexpr std::size_t longest_used = 4192;  // SentencePiece passes over longer lines

class LineIterator final : public sentencepiece::SentenceIterator {
 public:
  explicit LineIterator(const Strings& lines) : rest_(lines) {}

  bool done() const override { return rest_.empty(); }
  void Next() override { rest_ = rest_.subspan(1); }
  const std::string& value() const override { return rest_.front(); }
  Status status() const override { return {}; }

 private:
  std::span<const std::string> rest_;
};

/// SentencePiece needs 6 to 20 s a megabyte for text in which few words come twice.
bool lacks_spaces(const Strings& lines) {
  static const Pattern run(
      R"((?<![^ ])[^ ]{24,}|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{4,})");
  std::size_t bytes = 0;
  std::size_t in_runs = 0;
  for (const std::string& line : lines) {
    bytes += line.size();
    if (!run.occurs_in(line)) continue;
    run.split(line,
              [&](std::string_view part, bool is_run) { in_runs += is_run ? part.size() : 0; });
  }
  return in_runs > std::max(bytes / 10, std::size_t{1} << 16);
}

/// Runs of letters, of digits or of signs, each with a space before it, as SentencePiece has them.
StringMap<int64_t> count_words(const Strings& lines, bool is_sentence) {
  static const Pattern word(R"( ?(?:[\p{L}\p{M}]+|\p{N}+|[^ \p{L}\p{M}\p{N}]+))");
  StringMap<int64_t> counts;
  for (const std::string& line : lines) {
    if (line.size() > longest_used) continue;
    word.split(is_sentence ? ' ' + line : line, [&](std::string_view part, bool is_word) {
      if (is_word || !is_sentence) ++counts[std::string(part)];
    });
  }
  return counts;
}

/// Protocol buffers that are joined end to end are merged, so these bytes turn a model of
/// characters into one of byte pairs.
std::string as_model_fields(const Strings& pieces) {
  const auto field = [](int number, const std::string& bytes) {  // of fewer than 128
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
  };
  static const Pattern space(" ");
  std::string fields = field(2, "\x18\x02");  // trainer_spec { model_type: BPE }
  for (float score = 0; const std::string& piece : pieces) {
    const auto bytes = std::bit_cast<std::array<char, 4>>(score--);
    fields += field(1, field(1, space.replace_all(piece, Vocabulary::space_mark)) + '\x15' +
                           std::string(bytes.begin(), bytes.end()));  // pieces { piece, score }
  }
  return fields;
}

}  // namespace

void Vocabulary::check_reserved(const std::vector<std::string>& symbols) {
  // Commas, quotes and # would not survive SentencePiece's options or a config file.
  static const Pattern usable(R"(^(?!<(?:unk|/?s|0x[0-9A-F]{2})>$)[^\s,"#\x{2581}]+\z)");
  for (const std::string& symbol : symbols) {
    WEFT_CHECK(
        usable.occurs_in(symbol),
        "cannot reserve '{}': a symbol has no space, comma, double quote or #, and is none of "
        "<unk>, <s>, </s> and the bytes",
        symbol);
    WEFT_CHECK(std::ranges::count(symbols, symbol) == 1, "{} is reserved twice", symbol);
  }
}

Vocabulary Vocabulary::train(const Strings& lines, int64_t size, Unit unit,
                             const Strings& reserved) {
  check_reserved(reserved);
  const auto is_used = [](const std::string& line) {
    return line.size() <= longest_used && !is_blank(line);
  };
  WEFT_CHECK(std::ranges::any_of(lines, is_used),
             "cannot train a vocabulary: every line is blank or longer than {} bytes",
             longest_used);
  const bool is_sentence = unit == Unit::Sentence;
  std::string model;
  const auto run_trainer = [&](const char* type, int64_t most) {
    LineIterator iterator(lines);
    return sentencepiece::SentencePieceTrainer::Train(
        {{"model_type", type},
         {"vocab_size", std::to_string(most)},
         {"user_defined_symbols", fmt::format("{}", fmt::join(reserved, ","))},
         {"hard_vocab_limit", "false"},
         {"byte_fallback", "true"},
         {"character_coverage", "0.99995"},
         {"normalization_rule_name", "identity"},
         {"remove_extra_whitespaces", "false"},
         {"add_dummy_prefix", is_sentence ? "true" : "false"},
         {"allow_whitespace_only_pieces", is_sentence ? "false" : "true"},
         {"minloglevel", "2"}},
        &iterator, &model);
  };
  const auto check = [&](const Status& status) {
    WEFT_CHECK(status.ok(), "cannot train {} subwords: {}", size, status.message());
  };
  // Those that any vocabulary of these lines has.
  const auto least_pieces = [&] {
    constexpr int64_t more_than_unicode = 1 << 21;
    check(run_trainer("char", more_than_unicode));
    const Vocabulary characters(model, "the text's characters");
    WEFT_CHECK(characters.size() <= size,
               "{} subwords are too few: the text's characters, the bytes and the reserved symbols "
               "need a --vocab-size of at least {}",
               size, characters.size());
    Strings pieces;
    for (int64_t id = 0; id < characters.size(); ++id) {
      const bool is_byte = id >= characters.byte_id(0) && id <= characters.byte_id(0xFF);
      pieces.push_back(is_byte ? "" : characters.bytes_of(id));
    }
    return pieces;
  };

  if (lacks_spaces(lines)) {
    const Strings known = least_pieces();
    model += as_model_fields(
        learn_merges(count_words(lines, is_sentence), known, size - std::ssize(known)));
  } else if (const auto status = run_trainer("bpe", size); !status.ok()) {
    least_pieces();  // which names the usual cause
    check(status);
  }
  Vocabulary vocabulary(std::move(model), "the trained vocabulary");
  if (vocabulary.size() < size) {
    log_info(fmt::format("the text supports only {} of the {} subwords asked for",
                         vocabulary.size(), size));
  }
  return vocabulary;
}

}  // namespace weft
