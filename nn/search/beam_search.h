#pragma once

#include <weft/autograd/mode.h>
#include <weft/nn/data/batch.h>

#include <span>
#include <vector>

namespace weft {

struct SearchOptions {
  /// 1 is greedy search.
  int64_t beam = 4;
  int64_t start_token = token::start;
  int64_t end_token = token::end;
  /// Tokens that are never chosen.
  Ids banned{};
  /// Tokens that write nothing. A hypothesis cannot end until it has some other token.
  Ids blank{};
  Device device = default_device();
};

struct Hypothesis {
  Ids ids{};  ///< without the start and end tokens
  /// The log-probability over the length, which counts the end token.
  double score = 0;
  /// False if it was stopped by the length limit.
  bool ended = false;
};

/// Beam search's bookkeeping, apart from any model. A hypothesis that ends keeps its place in the
/// beam, and a sentence leaves the batch when none of its live ones could still win.
class BeamSearch {
 public:
  /// One limit for each sentence: the most tokens that it may get, the end token included.
  BeamSearch(std::vector<int64_t> max_lengths, SearchOptions options);

  bool done() const { return live_.empty(); }
  /// The last token of each live hypothesis.
  Tensor tokens() const;
  /// Takes the logits [live hypotheses, vocabulary] that follow them.
  void advance(const Tensor& logits);
  /// For each live hypothesis, the row that it grew from in the last `advance`.
  std::span<const int64_t> parents() const { return parents_; }
  /// Each sentence's finished hypotheses, best first.
  const std::vector<std::vector<Hypothesis>>& results() const { return finished_; }

 private:
  struct Live {
    std::size_t sentence;
    Ids ids{};
    double log_probability = 0;
  };

  struct Candidate {
    double log_probability;
    int64_t row, token;
  };

  bool allows(const Live& hypothesis, int64_t token) const;
  std::vector<Candidate> best_candidates(const Tensor& log_probabilities, int64_t first_row,
                                         int64_t end_row) const;
  void extend(const std::vector<Candidate>& candidates, std::vector<Live>& next);

  std::vector<int64_t> max_lengths_;
  SearchOptions options_;
  std::vector<Live> live_;  // grouped by sentence
  std::vector<int64_t> parents_;
  std::vector<std::vector<Hypothesis>> finished_;
};

/// Searches with any decoder that has these, as Transformer does:
///   State start(const Input&)                          one row for each sentence
///   Tensor step(State&, const Tensor& tokens)          [rows] to logits [rows, vocabulary]
///   void reorder(State&, std::span<const int64_t>)     row i becomes what row parents[i] was
template <class Decoder, class Input>
std::vector<std::vector<Hypothesis>> beam_search(const Decoder& decoder, const Input& input,
                                                 const std::vector<int64_t>& max_lengths,
                                                 const SearchOptions& options = {}) {
  const Inference inference;
  BeamSearch search(max_lengths, options);
  auto state = decoder.start(input);
  while (!search.done()) {
    search.advance(decoder.step(state, search.tokens()));
    if (!search.done()) decoder.reorder(state, search.parents());
  }
  return search.results();
}

}  // namespace weft
