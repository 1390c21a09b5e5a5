#include <weft/nn/data/utf8.h>
#include <weft/nn/metrics/chrf.h>
#include <weft/nn/metrics/ngrams.h>

namespace weft {
namespace {

/// A character's number is its bytes side by side.
detail::Symbols characters_of(std::string_view line) {
  detail::Symbols characters;
  characters.reserve(line.size());
  for (std::string_view word : detail::split_words(line)) {
    while (!word.empty()) {
      const std::string_view bytes = word.substr(0, character_size(word[0]));
      std::uint32_t character = 0;
      for (const char byte : bytes) character = (character << 8) | static_cast<unsigned char>(byte);
      characters.push_back(character);
      word.remove_prefix(bytes.size());
    }
  }
  return characters;
}

}  // namespace

void ChrfScorer::add(const std::string& hypothesis, const std::vector<std::string>& references) {
  WEFT_CHECK(!references.empty(), "chrF needs a reference for each translation");
  const detail::Symbols written = characters_of(hypothesis);
  detail::NgramMatcher matcher(written, counts_.size());
  Counts best;
  double best_score = -1;
  for (const std::string& reference : references) {
    const detail::Symbols wanted = characters_of(reference);
    matcher.add_reference(wanted);
    const std::vector<int64_t> matches = matcher.take_matches();
    Counts counts;
    // The orders that a reference is too short for do not count against the hypothesis.
    for (std::size_t n = 0; n < counts.size() && n < wanted.size(); ++n)
      counts[n] = {detail::ngram_count(written, n), detail::ngram_count(wanted, n), matches[n]};
    if (const double own = score(counts).score; own > best_score) {
      best_score = own;
      best = counts;
    }
  }
  for (std::size_t n = 0; n < best.size(); ++n) {
    counts_[n].hypothesis += best[n].hypothesis;
    counts_[n].reference += best[n].reference;
    counts_[n].matched += best[n].matched;
  }
}

// The arithmetic is in sacreBLEU's order, so that rounding picks the same one of two references.
Chrf ChrfScorer::score(const Counts& counts) {
  double precision = 0;
  double recall = 0;
  int orders = 0;
  for (const Order& order : counts) {
    if (order.hypothesis == 0 || order.reference == 0) continue;
    precision += static_cast<double>(order.matched) / static_cast<double>(order.hypothesis);
    recall += static_cast<double>(order.matched) / static_cast<double>(order.reference);
    ++orders;
  }
  if (precision == 0) return {};
  precision /= orders;
  recall /= orders;
  constexpr double beta_squared = 4;
  const double f = (1 + beta_squared) * precision * recall / (beta_squared * precision + recall);
  return {100 * f, 100 * precision, 100 * recall};
}

Chrf corpus_chrf(const std::vector<std::string>& hypotheses,
                 const std::vector<std::string>& references) {
  return detail::score_corpus(ChrfScorer(), hypotheses, references);
}

std::string to_string(const Chrf& chrf) {
  return fmt::format("chrF = {:.2f}  precision {:.1f}  recall {:.1f}", chrf.score, chrf.precision,
                     chrf.recall);
}

}  // namespace weft
