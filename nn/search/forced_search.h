#pragma once

#include <weft/nn/search/beam_search.h>

namespace weft {

/// Leads a decoder along given targets, with BeamSearch's interface. Of the options it uses the
/// start and end tokens, the length penalty and the device.
class ForcedSearch {
 public:
  ForcedSearch(std::span<const Ids> targets, const SearchOptions& options);

  bool done() const { return live_.empty(); }
  Tensor tokens() const { return tokens_at(position_ - 1); }
  void advance(const Tensor& logits);
  std::span<const int64_t> parents() const { return parents_; }
  const std::vector<Hypothesis>& results() const { return results_; }

 private:
  Tensor tokens_at(int64_t position) const;

  SearchOptions options_;
  std::vector<Hypothesis> results_;
  std::vector<std::size_t> live_;
  std::vector<int64_t> parents_;
  int64_t position_ = 0;
};

/// What a search would score each sentence's target, which has no start or end token.
template <class Decoder, class Input>
std::vector<Hypothesis> forced_search(const Decoder& decoder, const Input& input,
                                      std::span<const Ids> targets,
                                      const SearchOptions& options = {}) {
  ForcedSearch search(targets, options);
  run_decoder(decoder, input, search);
  return search.results();
}

}  // namespace weft
