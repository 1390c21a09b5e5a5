#include <weft/core/check.h>
#include <weft/nn/search/forced_search.h>
#include <weft/ops/loss.h>

#include <cmath>

namespace weft {

ForcedSearch::ForcedSearch(std::span<const Ids> targets, const SearchOptions& options)
    : options_(options) {
  check_search_options(options);
  for (const Ids& target : targets) {
    live_.push_back(results_.size());
    results_.push_back({.ids = target, .ended = true});
  }
}

Tensor ForcedSearch::tokens_at(int64_t position) const {
  Ids tokens;
  for (const std::size_t sentence : live_) {
    const Ids& ids = results_[sentence].ids;
    tokens.push_back(position < 0                 ? options_.start_token
                     : position < std::ssize(ids) ? ids[position]
                                                  : options_.end_token);
  }
  return from_values(tokens, {std::ssize(tokens)}, options_.device);
}

void ForcedSearch::advance(const Tensor& logits) {
  const std::vector<double> losses =
      cross_entropy(logits, tokens_at(position_++), {.reduction = Reduction::None})
          .to_vector<double>();
  std::vector<std::size_t> next;
  parents_.clear();
  for (int64_t row = 0; row < std::ssize(live_); ++row) {
    WEFT_CHECK(!std::isnan(losses[row]), "forced_search: the model's output holds a NaN");
    Hypothesis& result = results_[live_[row]];
    result.log_probability -= losses[row];
    result.score = penalized(result.log_probability, position_, options_.length_penalty);
    if (position_ == result.length()) continue;
    next.push_back(live_[row]);
    parents_.push_back(row);
  }
  live_ = std::move(next);
}

}  // namespace weft
