#include <fmt/ranges.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/metrics/bleu.h>
#include <weft/nn/metrics/ngrams.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace weft {
namespace {

std::string without_markup(std::string text) {
  static const std::pair<Pattern, std::string_view> rules[] = {
      {Pattern("<skipped>"), ""}, {Pattern("&quot;"), "\""}, {Pattern("&amp;"), "&"},
      {Pattern("&lt;"), "<"},     {Pattern("&gt;"), ">"},
  };
  if (text.find_first_of("<&") == std::string::npos) return text;
  for (const auto& [pattern, replacement] : rules) text = pattern.replace_all(text, replacement);
  return text;
}

std::string separate_punctuation(const std::string& line) {
  static const std::pair<Pattern, std::string_view> rules[] = {
      // All ASCII punctuation but the apostrophe, and the three that may belong to a number.
      {Pattern(R"(([!-&(-+/:-@\[-`{-~]))"), " $1 "},
      {Pattern("([^0-9])([.,])"), "$1 $2 "},
      {Pattern("([.,])([^0-9])"), " $1 $2"},
      {Pattern("([0-9])-"), "$1 - "},
  };
  std::string text = without_markup(' ' + line + ' ');
  for (const auto& [pattern, replacement] : rules) text = pattern.replace_all(text, replacement);
  return text;
}

/// Gives the words of a sentence and of its references their numbers.
class Lexicon {
 public:
  explicit Lexicon(BleuTokenizer tokenizer) : tokenizer_(tokenizer) {}

  detail::Symbols words_of(const std::string& line) {
    const std::string text = tokenizer_ == BleuTokenizer::None ? line : separate_punctuation(line);
    detail::Symbols words;
    for (const std::string_view word : detail::split_words(text))
      words.push_back(numbers_.try_emplace(std::string(word), numbers_.size()).first->second);
    return words;
  }

 private:
  BleuTokenizer tokenizer_;
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

}  // namespace

void BleuScorer::add(const std::string& hypothesis, const std::vector<std::string>& references) {
  WEFT_CHECK(!references.empty(), "BLEU needs a reference for each translation");
  Lexicon lexicon(tokenizer_);
  const detail::Symbols written = lexicon.words_of(hypothesis);
  detail::NgramMatcher matcher(written, total_.size());
  std::vector<int64_t> lengths;
  for (const std::string& reference : references) {
    const detail::Symbols wanted = lexicon.words_of(reference);
    matcher.add_reference(wanted);
    lengths.push_back(std::ssize(wanted));
  }
  reference_length_ += std::ranges::min(lengths, {}, [&](int64_t length) {
    return std::pair(std::abs(length - std::ssize(written)), length);
  });
  const std::vector<int64_t> matches = matcher.take_matches();
  for (std::size_t n = 0; n < total_.size(); ++n) {
    matched_[n] += matches[n];
    total_[n] += detail::ngram_count(written, n);
  }
}

Bleu BleuScorer::result() const {
  Bleu bleu{.hypothesis_length = total_[0], .reference_length = reference_length_};
  bleu.brevity_penalty =
      total_[0] >= reference_length_
          ? 1
          : std::exp(1 - static_cast<double>(reference_length_) / static_cast<double>(total_[0]));
  if (matched_[0] == 0) return bleu;
  double stand_in = 1;  // an order with no match counts half of one, the next a quarter
  double product = 1;
  for (std::size_t n = 0; n < total_.size(); ++n) {
    if (matched_[n] == 0) stand_in /= 2;
    const double matched = matched_[n] == 0 ? stand_in : static_cast<double>(matched_[n]);
    if (total_[n] > 0) bleu.precisions[n] = 100 * matched / static_cast<double>(total_[n]);
    product *= bleu.precisions[n];
  }
  bleu.score = bleu.brevity_penalty * std::pow(product, 1.0 / static_cast<double>(total_.size()));
  return bleu;
}

Bleu corpus_bleu(const std::vector<std::string>& hypotheses,
                 const std::vector<std::string>& references, BleuTokenizer tokenizer) {
  return detail::score_corpus(BleuScorer(tokenizer), hypotheses, references);
}

std::string to_string(const Bleu& bleu) {
  return fmt::format("BLEU = {:.2f}  precisions {:.1f}  brevity penalty {:.3f}  words {} / {}",
                     bleu.score, fmt::join(bleu.precisions, "/"), bleu.brevity_penalty,
                     bleu.hypothesis_length, bleu.reference_length);
}

}  // namespace weft
