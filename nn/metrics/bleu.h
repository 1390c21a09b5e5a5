#pragma once

#include <weft/core/dtype.h>

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace weft {

enum class BleuTokenizer : std::uint8_t {
  Mteval13a,  ///< splits off punctuation, as sacreBLEU's default does
  None,       ///< splits at white space only
};

struct Bleu {
  double score = 0;                    ///< from 0 to 100
  std::array<double, 4> precisions{};  ///< of 1- to 4-grams, in percent
  double brevity_penalty = 0;
  int64_t hypothesis_length = 0, reference_length = 0;
};

/// Corpus BLEU (Papineni et al., 2002), a sentence at a time: case-sensitive, and smoothed as
/// sacreBLEU does by default.
class BleuScorer {
 public:
  explicit BleuScorer(BleuTokenizer tokenizer = BleuTokenizer::Mteval13a) : tokenizer_(tokenizer) {}

  /// The brevity penalty takes the reference that is closest in length, the shorter of two. An
  /// empty one counts, with a length of 0.
  void add(const std::string& hypothesis, const std::vector<std::string>& references);
  Bleu result() const;

 private:
  BleuTokenizer tokenizer_;
  std::array<int64_t, 4> matched_{}, total_{};
  int64_t reference_length_ = 0;
};

/// With one reference for each hypothesis.
Bleu corpus_bleu(const std::vector<std::string>& hypotheses,
                 const std::vector<std::string>& references,
                 BleuTokenizer tokenizer = BleuTokenizer::Mteval13a);

std::string to_string(const Bleu& bleu);

}  // namespace weft
