// What BLEU and chrF have in common.
#pragma once

#include <weft/core/check.h>
#include <weft/core/dtype.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

/// Words or characters, each as a number.
using Symbols = std::vector<std::uint32_t>;

/// Splits at what Python, and so sacreBLEU, takes for white space.
std::vector<std::string_view> split_words(std::string_view line);

/// How many n-grams a sequence has whose `order` counts from 0.
inline int64_t ngram_count(const Symbols& symbols, std::size_t order) {
  return symbols.size() > order ? static_cast<int64_t>(symbols.size() - order) : 0;
}

/// Finds a hypothesis's n-grams in references, in time and memory linear in their lengths.
class NgramMatcher {
 public:
  NgramMatcher(const Symbols& hypothesis, std::size_t orders);

  void add_reference(const Symbols& reference);
  /// For each order, the n-grams that match: none more often than one reference has it. The
  /// references are then forgotten.
  std::vector<int64_t> take_matches();

 private:
  /// A node of a trie: a shorter n-gram, and the symbol after it.
  struct Ngram {
    std::uint32_t prefix = 0, last = 0, order = 0;
    std::uint32_t in_hypothesis = 0, in_reference = 0, most_in_a_reference = 0;
  };

  /// The slot that holds the n-gram's index, or the empty one where it belongs.
  std::uint32_t& slot(std::uint32_t prefix, std::uint32_t last);

  std::size_t orders_;
  std::vector<Ngram> ngrams_{1};      // the first is the empty one
  std::vector<std::uint32_t> slots_;  // a hash table, in which 0 is free
};

/// A scorer's result for hypotheses that have one reference each.
template <class Scorer>
auto score_corpus(Scorer scorer, const std::vector<std::string>& hypotheses,
                  const std::vector<std::string>& references) {
  WEFT_CHECK(hypotheses.size() == references.size(), "there are {} translations but {} references",
             hypotheses.size(), references.size());
  for (std::size_t i = 0; i < hypotheses.size(); ++i) scorer.add(hypotheses[i], {references[i]});
  return scorer.result();
}

}  // namespace weft::detail
