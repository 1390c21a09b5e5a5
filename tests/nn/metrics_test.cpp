#include <cmath>

#include "support/testing.h"

namespace {

template <class Scorer>
auto one_sentence(const std::string& hypothesis, const std::vector<std::string>& references) {
  Scorer scorer;
  scorer.add(hypothesis, references);
  return scorer.result();
}

constexpr auto bleu_of = one_sentence<BleuScorer>;
constexpr auto chrf_of = one_sentence<ChrfScorer>;

}  // namespace

TEST_SUITE_BEGIN("nn");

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

TEST_CASE("BLEU clips an n-gram at the most that one reference has") {
  // "a" matches twice, not three times, and "b" once. Of the pairs "a a" matches once, and "a b".
  // No triple of 2 and no quadruple of 1 matches: they count 1/2 and 1/4.
  const Bleu bleu = bleu_of("a a a b", {"a a x y", "z a b z"});
  check_close({bleu.precisions.begin(), bleu.precisions.end()}, {75, 200.0 / 3, 25, 25});
  CHECK(to_string(bleu) ==
        "BLEU = 42.04  precisions 75.0/66.7/25.0/25.0  brevity penalty 1.000  words 4 / 4");
}

TEST_CASE("BLEU takes the closest reference length, and the shorter of two") {
  CHECK(bleu_of("a b c d", {"a", "a b c d e"}).reference_length == 5);
  CHECK(bleu_of("a b c d", {"a b c d e", "a b c"}).reference_length == 3);
  CHECK(bleu_of("a b c d", {"a b c", "a b c d e"}).reference_length == 3);
  CHECK(bleu_of("a", {"a b c", ""}).reference_length == 0);
  CHECK(bleu_of("", {"a b c", "a b"}).reference_length == 2);
}

TEST_CASE("chrF by hand") {
  // Of abc against abcd all match: recall is the mean of 3/4, 2/3 and 1/2, or 23/36.
  const Chrf chrf = corpus_chrf({"a b\u00A0c"}, {"abc\td"});
  check_close({chrf.score, chrf.precision, chrf.recall}, {11500.0 / 167, 100, 2300.0 / 36});
  CHECK(to_string(chrf) == "chrF = 68.86  precision 100.0  recall 63.9");
  // Only 6-grams and shorter count: 6/7, 5/6, 4/5, 3/4, 2/3 and 1/2.
  check_close({corpus_chrf({"abcdefx"}, {"abcdefy"}).score}, {100 * (1851.0 / 420) / 6});
  // Characters, not bytes: one of two matches, and no pair.
  check_close({corpus_chrf({"ä😀"}, {"ö😀"}).score}, {25});
  CHECK(corpus_chrf({"a"}, {"A"}).score == 0);
}

TEST_CASE("chrF and empty lines") {
  check_close({corpus_chrf({"ab", ""}, {"ab", "cd"}).score}, {500.0 / 9});  // recall is a half
  check_close({corpus_chrf({"ab", "cd"}, {"ab", ""}).score}, {100});
  CHECK(corpus_chrf({""}, {""}).score == 0);
}

TEST_CASE("chrF takes each sentence's best reference, and the first of equals") {
  // Together the references would cover both letters; each alone has one, and no pair.
  check_close({chrf_of("ab", {"ax", "xb"}).score}, {25});
  check_close({chrf_of("ab", {"ax", "ab", ""}).score}, {100});
  ChrfScorer scorer;
  scorer.add("a", {"a"});
  scorer.add("b", {"xyz", "x"});
  check_close({scorer.result().recall}, {25});
}

TEST_CASE("metrics refuse what they cannot score") {
  check_error([] { corpus_chrf({"a"}, {"a", "b"}); }, {"1 translations", "2 references"});
  check_error([] { bleu_of("a", {}); }, {"needs a reference"});
  check_error([] { chrf_of("a", {}); }, {"needs a reference"});
  check_error([] { bleu_of("caf\xE9", {"a"}); }, {"UTF-8"});
  check_error([] { chrf_of("a", {"caf\xE9"}); }, {"UTF-8"});
}

TEST_SUITE_END();
