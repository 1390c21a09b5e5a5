#pragma once

#include <weft/core/dtype.h>

#include <array>
#include <string>
#include <vector>

namespace weft {

struct Chrf {
  double score = 0;                  ///< from 0 to 100
  double precision = 0, recall = 0;  ///< means over the orders, in percent
};

/// Corpus chrF (Popović, 2015), a sentence at a time, with sacreBLEU's defaults: 1- to 6-grams of
/// code points, without white space, case-sensitive, and beta 2.
class ChrfScorer {
 public:
  /// Only the reference that gives this sentence its best score counts, the first of equals.
  void add(const std::string& hypothesis, const std::vector<std::string>& references);
  Chrf result() const { return score(counts_); }

 private:
  struct Order {
    int64_t hypothesis = 0, reference = 0, matched = 0;
  };
  using Counts = std::array<Order, 6>;

  static Chrf score(const Counts& counts);

  Counts counts_{};
};

/// With one reference for each hypothesis.
Chrf corpus_chrf(const std::vector<std::string>& hypotheses,
                 const std::vector<std::string>& references);

std::string to_string(const Chrf& chrf);

}  // namespace weft
