#include <algorithm>
#include <cmath>

#include "support/testing.h"

namespace {

/// A decoder whose next probabilities are any function of the tokens so far.
struct Scripted {
  std::function<Values(const Ids&)> probabilities;

  static std::vector<Ids> start(int sentences) { return std::vector<Ids>(sentences); }

  Tensor step(std::vector<Ids>& rows, const Tensor& tokens) const {
    std::vector<Tensor> logits;
    for (const int64_t last : tokens.to_vector<int64_t>()) {
      Ids& row = rows[logits.size()];
      if (last != token::start) row.push_back(last);
      const Values next = probabilities(row);
      logits.push_back(log(from_values(next, {1, std::ssize(next)})));
    }
    return concat(logits, 0);
  }

  static void reorder(std::vector<Ids>& rows, std::span<const int64_t> parents) {
    std::vector<Ids> next;
    for (const int64_t parent : parents) next.push_back(rows[parent]);
    rows = next;
  }
};

/// The scores of all ways to go on from `prefix`.
Values exhaustive(const Scripted& decoder, Ids prefix, double so_far, int64_t limit, double power) {
  const Values next = decoder.probabilities(prefix);
  const double divisor = std::pow(static_cast<double>(prefix.size() + 1), power);
  Values scores;
  if (!prefix.empty()) scores.push_back((so_far + std::log(next[token::end])) / divisor);
  prefix.push_back(0);
  for (const int64_t id : {3, 4}) {
    prefix.back() = id;
    const double total = so_far + std::log(next[id]);
    const Values more = std::ssize(prefix) == limit
                            ? Values{total / divisor}
                            : exhaustive(decoder, prefix, total, limit, power);
    scores.append_range(more);
  }
  return scores;
}

Scripted always(const Values& probabilities) {
  return {[=](const Ids&) { return probabilities; }};
}

}  // namespace

TEST_SUITE_BEGIN("nn");

TEST_CASE("a longer hypothesis that is behind when a short one ends can still win") {
  // A = 3, end: -1.0 over 2. B = 4, 4, 4, 4, 4, end: -1.2 at length 2, and -1.5 over 6.
  const Scripted decoder{[](const Ids& so_far) -> Values {
    const auto mostly = [](int64_t id, double log_probability) {
      Values next = {1 - std::exp(log_probability), 0, 0, 0, 0};
      next[id] = std::exp(log_probability);
      return next;
    };
    if (so_far.empty()) return {0, 0, 0, 0.5, 0.5};
    if (so_far[0] == 3) return mostly(token::end, -1.0 - std::log(0.5));
    if (so_far.size() == 1) return mostly(4, -1.2 - std::log(0.5));
    return mostly(so_far.size() == 5 ? token::end : 4, -0.075);
  }};
  const auto found = beam_search(decoder, 1, {20}, {.beam = 2, .n_best = 2, .banned = {0}})[0];
  CHECK(found[0].ids == Ids(5, 4));
  check_close({found[0].score, found[1].score}, {-0.25, -0.5});
}

TEST_CASE("a hypothesis says something before it ends, and says if it was cut off") {
  const Scripted eager{[](const Ids&) { return Values{0, 0, 0.9, 0.06, 0.04}; }};
  CHECK(beam_search(eager, 1, {9}, {.beam = 1})[0][0].ids == Ids{3});
  const Hypothesis blank = beam_search(eager, 1, {3}, {.beam = 1, .blank = {3}})[0][0];
  CHECK(blank.ids == Ids{3, 3, 3});
  CHECK_FALSE(blank.ended);
  const Scripted broken{[](const Ids&) { return Values(5, not_a_number); }};
  check_error([&] { beam_search(broken, 1, {9}); }, {"NaN"});
}

TEST_CASE("a wide beam equals exhaustive search") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Scripted decoder{[&](const Ids& so_far) {
      int64_t path = 1;
      for (const int64_t id : so_far) path = 5 * path + id;
      const RandomScope random({.seed = seed, .step = path});
      return concat({zeros({2}), softmax(2 * randn({3}))}, 0).to_vector<double>();
    }};
    const double power = 0.5 * static_cast<double>(seed % 4);
    const int64_t n_best = seed % 3 == 0 ? 1 : 7;
    Values expected = exhaustive(decoder, {}, 0, 5, power);
    std::ranges::sort(expected, std::greater{});
    expected.resize(n_best);
    const auto lists = beam_search(decoder, 1, {5}, {100, n_best, power});
    Values found;
    for (const Hypothesis& each : lists[0]) found.push_back(each.score);
    check_close(found, expected);
  }
}

TEST_CASE("cached search scores as the uncached model does, alone or in a batch") {
  TransformerConfig config{.vocab = 9,
                           .width = 16,
                           .feed_forward = 32,
                           .heads = 2,
                           .encoder_layers = 2,
                           .decoder_layers = 2};
  SUBCASE("pre-norm, with sinusoids") {}
  SUBCASE("post-norm") { config.post_norm = true; }
  SUBCASE("relative positions") { config.relative_positions = 2; }
  SUBCASE("a bias, and SiLU") {
    config.output_bias = true;
    config.activation = Activation::Silu;
  }
  const Transformer model{Params({.seed = 3}).root(), config};
  const Transformer served{Params({.seed = 3, .serving = Serving::F32}).root(), config};
  const std::vector<Ids> sources = {{3, 4}, {5, 6, 7, 8, 3, 4, 5, 6, 7, 8}};
  const auto together = beam_search(served, pad_sources(sources), {6, 12}, {.n_best = 4});
  const Inference inference;
  for (std::size_t i = 0; i < 2; ++i) {
    const auto alone =
        beam_search(model, pad_sources({&sources[i], 1}), {i == 0 ? 6 : 12}, {.n_best = 4})[0];
    REQUIRE(alone.size() == together[i].size());
    for (std::size_t rank = 0; rank < alone.size(); ++rank) {
      const Hypothesis& found = together[i][rank];
      CHECK(found.ids == alone[rank].ids);
      const IdPair pair{sources[i], found.ids};
      const PairBatch batch = make_batch({&pair, 1});
      if (!found.ended) fill(slice(batch.gold, 1, -1, batch.tokens), default_ignore_index);
      check_close({found.score, alone[rank].score}, Values(2, -model.loss(batch).item<double>()),
                  1e-5);
    }
  }
}

TEST_CASE("forced search scores as the model's loss does") {
  const Transformer model{Params().root(), {9, 16, 32, 2, 1, 2}};
  const std::vector<Ids> sources = {{3, 4}, {5, 6, 7, 8}, {}};
  const std::vector<Ids> targets = {{8, 7, 6, 5, 4}, {}, {3}};
  const auto found = forced_search(model, pad_sources(sources), targets, {.length_penalty = 0});
  const Inference inference;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const IdPair pair{sources[i], targets[i]};
    const double total = -model.loss(make_batch({&pair, 1})).item<double>() *
                         static_cast<double>(targets[i].size() + 1);
    check_close({found[i].score, found[i].log_probability}, {total, total}, 1e-5);
  }
}

TEST_CASE("banned tokens, a least length and a hook all steer a search") {
  const Scripted decoder = always({0.3, 0.25, 0.2, 0.15, 0.1});
  SearchOptions options{.beam = 1, .min_length = 3, .banned = {0, 1}};
  CHECK(beam_search(decoder, 1, {9}, options)[0][0].ids == Ids{3, 3, 3});
  options.hook = [](const Tensor& logits, std::span<const Prefix> rows) {
    Ids repeats;
    for (const Prefix& row : rows)
      repeats.push_back(row.ids.empty() ? 3 + static_cast<int64_t>(row.sentence) : row.ids.back());
    return where(one_hot(ids(repeats), 5) == 1, -inf, logits);
  };
  const auto found = beam_search(decoder, 2, {9, 9}, options);
  CHECK(found[0][0].ids == Ids{4, 3, 4});
  CHECK(found[1][0].ids == Ids{3, 4, 3});
  check_error([&] { beam_search(decoder, 1, {9}, {.beam = 2, .n_best = 3}); }, {"3 best", "2"});
}

TEST_CASE("a sentence leaves the batch when it ends or is given up") {
  std::vector<std::size_t> rows;
  const auto count_rows = [&](const Tensor& logits, std::span<const Prefix> prefixes) {
    rows.push_back(prefixes.size());
    return logits;
  };
  const auto gives_up = [&](std::size_t sentence) { return sentence == 1 && rows.size() == 3; };
  const auto found = beam_search(always({0, 0, 0, 1}), 3, {1, 9, 5},
                                 {.beam = 1, .hook = count_rows, .gives_up = gives_up});
  CHECK(rows == std::vector<std::size_t>{3, 2, 2, 1, 1});
  CHECK(found[1].empty());
  CHECK(found[2][0].ids.size() == 5);
}

TEST_CASE("samples follow the model's probabilities, and only their sentence's seed") {
  const Scripted decoder = always({0.2, 0, 0.4, 0.3, 0.1});
  SearchOptions options{.n_best = 600, .sampling = SamplingOptions{}, .seeds = {7}, .banned = {0}};
  const auto alone = beam_search(decoder, 1, {2}, options)[0];
  REQUIRE(alone.size() == 600);
  const auto share = [&](const Ids& wanted) {
    return static_cast<double>(std::ranges::count(alone, wanted, &Hypothesis::ids)) / 600;
  };
  check_close({share({3}), share({4}), share({3, 3})}, {0.75 * 0.5, 0.25 * 0.5, 0.75 * 0.375},
              0.04);
  check_close({alone[0].log_probability}, {std::log(0.3 * 0.4)});

  options.seeds = {8, 7};
  const auto together = beam_search(decoder, 2, {2, 2}, options);
  CHECK(std::ranges::equal(together[1], alone, {}, &Hypothesis::ids, &Hypothesis::ids));
  CHECK_FALSE(std::ranges::equal(together[0], alone, {}, &Hypothesis::ids, &Hypothesis::ids));
}

TEST_CASE("an ensemble takes the mean of the probabilities") {
  const Scripted first = always({0, 0, 0, 0.6, 0.0, 0.4});
  const Scripted second = always({0, 0, 0, 0.0, 0.5, 0.5});
  const Hypothesis found = beam_search(Ensemble<Scripted>{{&first, &second}}, 1, {2})[0][0];
  CHECK(found.ids == Ids{5, 5});
  check_close({found.score}, {std::log(0.45)});
}

TEST_SUITE_END();
