#pragma once

#include <weft/nn/data/batch.h>
#include <weft/nn/search/decoder.h>
#include <weft/nn/search/sampling.h>

#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace weft {

/// A hypothesis that is still growing.
struct Prefix {
  std::size_t sentence;
  Ids ids{};
  double log_probability = 0;
  /// Which of its sentence's samples it is.
  int64_t draw = 0;
};

/// Takes the logits [rows, vocabulary] that follow the prefixes, and returns those to use.
using LogitsHook = std::function<Tensor(const Tensor& logits, std::span<const Prefix> rows)>;

struct SearchOptions {
  /// 1 is greedy search.
  int64_t beam = 4;
  /// The most hypotheses to return for a sentence: no more than the beam, unless they are samples.
  int64_t n_best = 1;
  /// A score is the log-probability over the length to this power.
  double length_penalty = 1;
  /// The fewest tokens before the end token.
  int64_t min_length = 0;
  /// If given, `n_best` samples are drawn, and the beam is not used.
  std::optional<SamplingOptions> sampling{};
  /// One for each sentence, whose samples depend on nothing else; by default 0, 1, 2 and so on.
  std::vector<std::uint64_t> seeds{};
  int64_t start_token = token::start;
  int64_t end_token = token::end;
  /// Tokens that are never chosen.
  Ids banned{};
  /// Tokens that write nothing. A hypothesis cannot end until it has some other token.
  Ids blank{};
  LogitsHook hook{};
  /// Asked at each step. A sentence that is given up leaves the batch, and gets no hypothesis.
  std::function<bool(std::size_t sentence)> gives_up{};
  Device device = default_device();
};

struct Hypothesis {
  Ids ids{};  ///< without the start and end tokens
  double score = 0;
  double log_probability = 0;
  /// False if it was stopped by the length limit.
  bool ended = false;

  /// With the end token.
  int64_t length() const { return std::ssize(ids) + (ended ? 1 : 0); }
};

/// What hypotheses are ranked by.
double penalized(double log_probability, int64_t length, double length_penalty);

/// Throws, naming the option, unless a search can use these.
void check_search_options(const SearchOptions& options);

/// Beam search's bookkeeping, apart from any model. A hypothesis that ends keeps its place in the
/// beam, and a sentence leaves the batch when none of its live ones could still be among the best.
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
  /// Each sentence's best finished hypotheses, best first.
  std::vector<std::vector<Hypothesis>> results() const;

 private:
  struct Candidate {
    double log_probability;
    int64_t row, token, draw = 0;
  };
  struct Likeliest;

  bool may_end(const Prefix& prefix) const;
  bool allows(const Prefix& prefix, int64_t token) const;
  Likeliest likeliest(const Tensor& logits) const;
  std::vector<Candidate> best(const Likeliest& tokens, int64_t first_row, int64_t end_row) const;
  std::vector<Candidate> drawn(const Tensor& log_probabilities, int64_t first_row,
                               int64_t end_row) const;
  void extend(const std::vector<Candidate>& candidates, std::vector<Prefix>& next);

  std::vector<int64_t> max_lengths_;
  SearchOptions options_;
  std::vector<Prefix> live_;  // grouped by sentence
  std::vector<int64_t> parents_;
  std::vector<std::vector<Hypothesis>> finished_;
};

/// With any decoder that `run_decoder` takes.
template <class Decoder, class Input>
std::vector<std::vector<Hypothesis>> beam_search(const Decoder& decoder, const Input& input,
                                                 const std::vector<int64_t>& max_lengths,
                                                 const SearchOptions& options = {}) {
  BeamSearch search(max_lengths, options);
  run_decoder(decoder, input, search);
  return search.results();
}

}  // namespace weft
