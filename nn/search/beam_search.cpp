#include <weft/core/check.h>
#include <weft/core/random_position.h>
#include <weft/nn/search/beam_search.h>
#include <weft/ops/order.h>
#include <weft/ops/softmax.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>

namespace weft {
namespace {

void check_is_number(double log_probability) {
  WEFT_CHECK(!std::isnan(log_probability), "beam_search: the model's output holds a NaN");
}

}  // namespace

double penalized(double log_probability, int64_t length, double length_penalty) {
  return log_probability / std::pow(static_cast<double>(length), length_penalty);
}

void check_search_options(const SearchOptions& options) {
  WEFT_CHECK(options.beam > 0, "the beam must be at least 1, not {}", options.beam);
  WEFT_CHECK(options.n_best > 0, "an n-best list needs at least 1 entry, not {}", options.n_best);
  WEFT_CHECK(options.sampling || options.n_best <= options.beam,
             "the {} best need a beam of at least that many, not {}", options.n_best, options.beam);
  WEFT_CHECK(options.length_penalty >= 0 && options.length_penalty <= 10,
             "the length penalty must be from 0 to 10, not {}", options.length_penalty);
  if (options.sampling) check_sampling_options(*options.sampling);
}

/// Each row's `count` likeliest tokens, in order.
struct BeamSearch::Likeliest {
  int64_t count = 0;
  Ids tokens{};
  std::vector<double> log_probabilities{};
};

BeamSearch::BeamSearch(std::vector<int64_t> max_lengths, SearchOptions options)
    : max_lengths_(std::move(max_lengths)),
      options_(std::move(options)),
      finished_(max_lengths_.size()) {
  check_search_options(options_);
  WEFT_CHECK(options_.seeds.empty() || options_.seeds.size() == max_lengths_.size(),
             "beam_search: there are {} seeds for {} sentences", options_.seeds.size(),
             max_lengths_.size());
  for (const int64_t limit : max_lengths_) {
    WEFT_CHECK(limit > 0, "beam_search: a length limit must be at least 1, not {}", limit);
    live_.push_back({live_.size()});
  }
}

Tensor BeamSearch::tokens() const {
  Ids last;
  for (const Prefix& prefix : live_)
    last.push_back(prefix.ids.empty() ? options_.start_token : prefix.ids.back());
  return from_values(last, {std::ssize(last)}, options_.device);
}

void BeamSearch::advance(const Tensor& from_model) {
  const Tensor logits = options_.hook ? options_.hook(from_model, live_) : from_model;
  const int64_t rows = std::ssize(live_);
  WEFT_CHECK(logits.rank() == 2 && logits.size(0) == rows,
             "beam_search: {} hypotheses need logits of shape [{}, vocabulary], not {}", rows, rows,
             logits.shape());
  const bool samples = options_.sampling.has_value();
  const Tensor all = samples ? to(log_softmax(to(logits, DType::F32)), Device::cpu()) : Tensor();
  const Likeliest few = samples ? Likeliest() : likeliest(logits);
  std::vector<Prefix> next;
  parents_.clear();
  for (int64_t first = 0, end = 0; first < rows; first = end) {
    const std::size_t sentence = live_[first].sentence;
    while (end < rows && live_[end].sentence == sentence) ++end;
    if (options_.gives_up && options_.gives_up(sentence)) {
      finished_[sentence].clear();
      continue;
    }
    const std::vector<Candidate> chosen = samples ? drawn(all, first, end) : best(few, first, end);
    WEFT_CHECK(!chosen.empty() || !finished_[sentence].empty(),
               "beam_search: the model leaves sentence {} no token to go on with", sentence);
    extend(chosen, next);
  }
  live_ = std::move(next);
}

bool BeamSearch::may_end(const Prefix& prefix) const {
  return std::ssize(prefix.ids) >= options_.min_length &&
         !std::ranges::all_of(
             prefix.ids, [&](int64_t id) { return std::ranges::contains(options_.blank, id); });
}

BeamSearch::Likeliest BeamSearch::likeliest(const Tensor& logits) const {
  const auto first = [&](int64_t wanted) {
    const int64_t count = std::min(wanted, logits.size(1));
    const auto [values, indices] = top_log_softmax(logits, count);
    return Likeliest{count, indices.to_vector<int64_t>(), values.to_vector<double>()};
  };
  // Fewer are quicker to find, and a model seldom wants a token that it may not have.
  Likeliest found = first(options_.beam);
  for (std::size_t i = 0; i < found.tokens.size(); ++i) {
    if (!allows(live_[i / found.count], found.tokens[i]))
      return first(options_.beam + std::ssize(options_.banned) + 1);
  }
  return found;
}

bool BeamSearch::allows(const Prefix& prefix, int64_t token) const {
  return token == options_.end_token ? may_end(prefix)
                                     : !std::ranges::contains(options_.banned, token);
}

std::vector<BeamSearch::Candidate> BeamSearch::best(const Likeliest& tokens, int64_t first_row,
                                                    int64_t end_row) const {
  const std::size_t places = options_.beam - finished_[live_[first_row].sentence].size();
  std::vector<Candidate> best;
  best.reserve(places + 1);
  double to_beat = -HUGE_VAL;
  for (int64_t row = first_row; row < end_row; ++row) {
    for (int64_t at = row * tokens.count; at < (row + 1) * tokens.count; ++at) {
      const double total = live_[row].log_probability + tokens.log_probabilities[at];
      if (total <= to_beat) break;
      check_is_number(total);
      if (!allows(live_[row], tokens.tokens[at])) continue;
      best.insert(
          std::ranges::upper_bound(best, total, std::greater{}, &Candidate::log_probability),
          {total, row, tokens.tokens[at]});
      if (best.size() > places) best.pop_back();
      if (best.size() == places) to_beat = best.back().log_probability;
    }
  }
  return best;
}

std::vector<BeamSearch::Candidate> BeamSearch::drawn(const Tensor& log_probabilities,
                                                     int64_t first_row, int64_t end_row) const {
  std::vector<Candidate> candidates;
  for (int64_t row = first_row; row < end_row; ++row) {
    const Prefix& prefix = live_[row];
    const Tensor own = select(log_probabilities, 0, row);
    const std::span<float> values(own.mutable_data<float>(), own.numel());
    const auto rule_out = [&](int64_t token) {
      if (token >= 0 && token < std::ssize(values) && !allows(prefix, token))
        values[token] = -INFINITY;
    };
    std::ranges::for_each(options_.banned, rule_out);
    rule_out(options_.end_token);
    const auto possible = std::ranges::find_if(values, [](float x) { return x != -INFINITY; });
    if (possible == values.end()) continue;
    check_is_number(*possible);

    const int64_t end = prefix.ids.empty() ? options_.n_best : prefix.draw + 1;
    for (int64_t draw = prefix.draw; draw < end; ++draw) {
      const RandomScope random(
          {.seed = options_.seeds.empty() ? prefix.sentence : options_.seeds[prefix.sentence],
           .step = std::ssize(prefix.ids),
           .rank = draw});
      const auto token = sample(own, options_.sampling.value_or(SamplingOptions())).item<int64_t>();
      candidates.push_back({prefix.log_probability + values[token], row, token, draw});
    }
  }
  return candidates;
}

void BeamSearch::extend(const std::vector<Candidate>& candidates, std::vector<Prefix>& next) {
  for (const auto& [log_probability, row, token, draw] : candidates) {
    const Prefix& prefix = live_[row];
    std::vector<Hypothesis>& finished = finished_[prefix.sentence];
    const int64_t limit = max_lengths_[prefix.sentence];
    const int64_t length = std::ssize(prefix.ids) + 1;
    const bool ended = token == options_.end_token;
    Ids ids;
    ids.reserve(length);
    ids.assign(prefix.ids.begin(), prefix.ids.end());
    if (!ended) ids.push_back(token);

    if (ended || length == limit) {
      const double score = penalized(log_probability, length, options_.length_penalty);
      finished.insert(std::ranges::upper_bound(finished, score, std::greater{}, &Hypothesis::score),
                      {std::move(ids), score, log_probability, ended});
      continue;
    }
    // Log-probability only falls, so it could never score more than it would at the limit.
    if (std::ssize(finished) >= options_.n_best &&
        penalized(log_probability, limit, options_.length_penalty) <=
            finished[options_.n_best - 1].score)
      continue;
    next.push_back({prefix.sentence, std::move(ids), log_probability, draw});
    parents_.push_back(row);
  }
}

std::vector<std::vector<Hypothesis>> BeamSearch::results() const {
  std::vector<std::vector<Hypothesis>> lists = finished_;
  for (std::vector<Hypothesis>& list : lists)
    list.resize(std::min(std::ssize(list), options_.n_best));
  return lists;
}

}  // namespace weft
