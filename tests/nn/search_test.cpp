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

/// The best score of any way to go on from `prefix`.
double exhaustive(const Scripted& decoder, Ids prefix, double so_far, int64_t limit) {
  const Values next = decoder.probabilities(prefix);
  const auto length = static_cast<double>(prefix.size() + 1);
  double best = prefix.empty() ? -inf : (so_far + std::log(next[token::end])) / length;
  prefix.push_back(0);
  for (const int64_t id : {3, 4}) {
    prefix.back() = id;
    const double total = so_far + std::log(next[id]);
    best = std::max(best, std::ssize(prefix) == limit ? total / length
                                                      : exhaustive(decoder, prefix, total, limit));
  }
  return best;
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
  const auto found = beam_search(decoder, 1, {20}, {.beam = 2, .banned = {0}})[0];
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
    check_close({beam_search(decoder, 1, {5}, {.beam = 100})[0][0].score},
                {exhaustive(decoder, {}, 0, 5)});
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
  const Transformer model{Params({.seed = 3}).root(), config};
  const std::vector<Ids> sources = {{3, 4}, {5, 6, 7, 8, 3, 4, 5, 6, 7, 8}};
  const auto together = beam_search(model, pad_sources(sources), {6, 12});
  const Inference inference;
  for (std::size_t i = 0; i < 2; ++i) {
    const auto alone = beam_search(model, pad_sources({&sources[i], 1}), {i == 0 ? 6 : 12})[0];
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

TEST_CASE("BLEU by hand") {
  // 5/6 words, 3/5 pairs, 2/4 triples and 1/3 quadruples match.
  check_close({corpus_bleu({"the cat sat on a mat"}, {"the cat sat on the mat"}).score},
              {100 * std::pow(1.0 / 12, 0.25)});
  const Bleu with_empty = corpus_bleu({"a b c d", ""}, {"a b c d", "e f g h"});
  check_close({with_empty.score}, {100 * std::exp(-1)});
  CHECK(corpus_bleu({""}, {"a"}).score == 0);
  check_error([] { corpus_bleu({"a"}, {"a", "b"}); }, {"1 translations", "2 references"});
}

TEST_CASE("BLEU's tokenisers") {
  const std::string text = "Hi, it's 3.5-4\u00A0km (&quot;x-y&quot;).";
  const std::string split = "Hi , it's 3.5 - 4 km ( \" x-y \" ) .";
  check_close({corpus_bleu({text}, {split}).score}, {100});
  CHECK(corpus_bleu({text}, {split}).hypothesis_length == 13);
  CHECK(corpus_bleu({text}, {split}, BleuTokenizer::None).hypothesis_length == 5);
}

TEST_SUITE_END();
