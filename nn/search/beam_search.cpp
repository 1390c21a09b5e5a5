#include <weft/core/check.h>
#include <weft/nn/search/beam_search.h>
#include <weft/ops/softmax.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

bool contains(const Ids& ids, int64_t id) { return std::ranges::find(ids, id) != ids.end(); }

}  // namespace

BeamSearch::BeamSearch(std::vector<int64_t> max_lengths, SearchOptions options)
    : max_lengths_(std::move(max_lengths)),
      options_(std::move(options)),
      finished_(max_lengths_.size()) {
  WEFT_CHECK(options_.beam > 0, "beam_search: the beam must be at least 1, not {}", options_.beam);
  for (const int64_t limit : max_lengths_) {
    WEFT_CHECK(limit > 0, "beam_search: a length limit must be at least 1, not {}", limit);
    live_.push_back({live_.size()});
  }
}

Tensor BeamSearch::tokens() const {
  Ids last;
  for (const Live& live : live_)
    last.push_back(live.ids.empty() ? options_.start_token : live.ids.back());
  return from_values(last, {std::ssize(last)}, options_.device);
}

void BeamSearch::advance(const Tensor& logits) {
  const int64_t rows = std::ssize(live_);
  WEFT_CHECK(logits.rank() == 2 && logits.size(0) == rows,
             "beam_search: {} hypotheses need logits of shape [{}, vocabulary], not {}", rows, rows,
             logits.shape());
  const Tensor log_probabilities = to(log_softmax(to(logits, DType::F32)), Device::cpu());
  std::vector<Live> next;
  parents_.clear();
  for (int64_t first = 0, end = 0; first < rows; first = end) {
    while (end < rows && live_[end].sentence == live_[first].sentence) ++end;
    extend(best_candidates(log_probabilities, first, end), next);
  }
  live_ = std::move(next);
}

bool BeamSearch::allows(const Live& hypothesis, int64_t token) const {
  if (token != options_.end_token) return !contains(options_.banned, token);
  return !std::ranges::all_of(hypothesis.ids,
                              [&](int64_t id) { return contains(options_.blank, id); });
}

std::vector<BeamSearch::Candidate> BeamSearch::best_candidates(const Tensor& log_probabilities,
                                                               int64_t first_row,
                                                               int64_t end_row) const {
  const std::size_t sentence = live_[first_row].sentence;
  const std::size_t places = options_.beam - finished_[sentence].size();
  const int64_t vocabulary = log_probabilities.size(1);
  std::vector<Candidate> best;
  double to_beat = -HUGE_VAL;
  for (int64_t row = first_row; row < end_row; ++row) {
    const float* values = log_probabilities.data<float>() + row * vocabulary;
    const double so_far = live_[row].log_probability;
    for (int64_t token = 0; token < vocabulary; ++token) {
      const double total = so_far + values[token];
      if (total <= to_beat || !allows(live_[row], token)) continue;
      WEFT_CHECK(!std::isnan(total), "beam_search: the model's output holds a NaN");
      best.insert(
          std::ranges::upper_bound(best, total, std::greater{}, &Candidate::log_probability),
          {total, row, token});
      if (best.size() > places) best.pop_back();
      if (best.size() == places) to_beat = best.back().log_probability;
    }
  }
  WEFT_CHECK(!best.empty() || !finished_[sentence].empty(),
             "beam_search: the model leaves sentence {} no token to go on with", sentence);
  return best;
}

void BeamSearch::extend(const std::vector<Candidate>& candidates, std::vector<Live>& next) {
  for (const auto& [log_probability, row, token] : candidates) {
    const std::size_t sentence = live_[row].sentence;
    std::vector<Hypothesis>& finished = finished_[sentence];
    const int64_t limit = max_lengths_[sentence];
    // Log-probability only falls, so this is the most that the hypothesis could ever score.
    const double best_case = log_probability / static_cast<double>(limit);
    Ids ids = live_[row].ids;
    const int64_t length = std::ssize(ids) + 1;
    const bool ended = token == options_.end_token;
    if (!ended) ids.push_back(token);

    if (ended || length == limit) {
      const double score = log_probability / static_cast<double>(length);
      finished.insert(std::ranges::upper_bound(finished, score, std::greater{}, &Hypothesis::score),
                      {std::move(ids), score, ended});
    } else if (finished.empty() || best_case > finished.front().score) {
      next.push_back({sentence, std::move(ids), log_probability});
      parents_.push_back(row);
    }
  }
}

}  // namespace weft
