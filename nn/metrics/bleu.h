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

/// Corpus BLEU (Papineni et al., 2002) with one reference for each hypothesis: case-sensitive, and
/// smoothed as sacreBLEU does by default.
Bleu corpus_bleu(const std::vector<std::string>& hypotheses,
                 const std::vector<std::string>& references,
                 BleuTokenizer tokenizer = BleuTokenizer::Mteval13a);

std::string to_string(const Bleu& bleu);

}  // namespace weft
