#include <fmt/ranges.h>
#include <weft/core/check.h>
#include <weft/nn/data/pattern.h>
#include <weft/nn/metrics/bleu.h>

#include <cmath>
#include <iterator>
#include <map>
#include <sstream>

namespace weft {
namespace {

constexpr std::size_t orders = 4;

using Words = std::vector<std::string>;

std::string separate_punctuation(const std::string& line) {
  static const std::pair<Pattern, std::string_view> rules[] = {
      {Pattern("<skipped>"), ""},
      {Pattern("&quot;"), "\""},
      {Pattern("&amp;"), "&"},
      {Pattern("&lt;"), "<"},
      {Pattern("&gt;"), ">"},
      // All ASCII punctuation but the apostrophe, and the three that may belong to a number.
      {Pattern(R"(([!-&(-+/:-@\[-`{-~]))"), " $1 "},
      {Pattern("([^0-9])([.,])"), "$1 $2 "},
      {Pattern("([.,])([^0-9])"), " $1 $2"},
      {Pattern("([0-9])-"), "$1 - "},
  };
  std::string text = fmt::format(" {} ", line);
  for (const auto& [pattern, replacement] : rules) text = pattern.replace_all(text, replacement);
  return text;
}

Words words_of(const std::string& line, BleuTokenizer tokenizer) {
  static const Pattern white_space(R"([\p{Z}\x1C-\x1F\x85])");
  const bool separate = tokenizer == BleuTokenizer::Mteval13a;
  std::istringstream stream(
      white_space.replace_all(separate ? separate_punctuation(line) : line, " "));
  return {std::istream_iterator<std::string>(stream), {}};
}

std::map<Words, int64_t> count_ngrams(const Words& words) {
  std::map<Words, int64_t> counts;
  for (auto first = words.begin(); first != words.end(); ++first) {
    for (Words ngram; ngram.size() < orders && first + std::ssize(ngram) != words.end();) {
      ngram.push_back(first[std::ssize(ngram)]);
      ++counts[ngram];
    }
  }
  return counts;
}

}  // namespace

Bleu corpus_bleu(const std::vector<std::string>& hypotheses,
                 const std::vector<std::string>& references, BleuTokenizer tokenizer) {
  WEFT_CHECK(hypotheses.size() == references.size(),
             "BLEU: there are {} translations but {} references", hypotheses.size(),
             references.size());
  Bleu bleu;
  std::array<double, orders> matched{};
  std::array<double, orders> total{};
  for (std::size_t i = 0; i < hypotheses.size(); ++i) {
    const Words hypothesis = words_of(hypotheses[i], tokenizer);
    const Words reference = words_of(references[i], tokenizer);
    bleu.hypothesis_length += std::ssize(hypothesis);
    bleu.reference_length += std::ssize(reference);
    auto available = count_ngrams(reference);
    for (const auto& [ngram, count] : count_ngrams(hypothesis)) {
      total[ngram.size() - 1] += static_cast<double>(count);
      matched[ngram.size() - 1] += static_cast<double>(std::min(count, available[ngram]));
    }
  }

  const auto reference_length = static_cast<double>(bleu.reference_length);
  bleu.brevity_penalty =
      total[0] >= reference_length ? 1 : std::exp(1 - reference_length / total[0]);
  if (matched[0] == 0) return bleu;
  double stand_in = 1;  // an order with no match counts half of one, the next a quarter
  double product = 1;
  for (std::size_t n = 0; n < orders; ++n) {
    if (matched[n] == 0) matched[n] = stand_in /= 2;
    if (total[n] > 0) bleu.precisions[n] = 100 * matched[n] / total[n];
    product *= bleu.precisions[n];
  }
  bleu.score = bleu.brevity_penalty * std::pow(product, 1.0 / orders);
  return bleu;
}

std::string to_string(const Bleu& bleu) {
  return fmt::format("BLEU = {:.2f}  precisions {:.1f}  brevity penalty {:.3f}  words {} / {}",
                     bleu.score, fmt::join(bleu.precisions, "/"), bleu.brevity_penalty,
                     bleu.hypothesis_length, bleu.reference_length);
}

}  // namespace weft
