#include <weft/nn/data/pattern.h>
#include <weft/nn/metrics/ngrams.h>

#include <algorithm>
#include <bit>
#include <utility>

namespace weft::detail {

std::vector<std::string_view> split_words(std::string_view line) {
  static const Pattern white_space(R"([\p{Z}\t-\r\x1C-\x1F\x85]+)");
  std::vector<std::string_view> words;
  white_space.split(line, [&](std::string_view part, bool is_space) {
    if (!is_space) words.push_back(part);
  });
  return words;
}

NgramMatcher::NgramMatcher(const Symbols& hypothesis, std::size_t orders) : orders_(orders) {
  const std::size_t most = hypothesis.size() * orders + 1;
  WEFT_CHECK(most <= INT32_MAX, "a translation of {} words or characters is too long to score",
             hypothesis.size());
  ngrams_.reserve(most);
  slots_.resize(std::bit_ceil(2 * most));
  for (std::size_t first = 0; first < hypothesis.size(); ++first) {
    std::uint32_t index = 0;
    for (std::uint32_t order = 0; order < orders && first + order < hypothesis.size(); ++order) {
      const std::uint32_t last = hypothesis[first + order];
      std::uint32_t& longer = slot(index, last);
      if (longer == 0) {
        longer = static_cast<std::uint32_t>(ngrams_.size());
        ngrams_.push_back({.prefix = index, .last = last, .order = order});
      }
      index = longer;
      ++ngrams_[index].in_hypothesis;
    }
  }
}

void NgramMatcher::add_reference(const Symbols& reference) {
  for (std::size_t first = 0; first < reference.size(); ++first) {
    std::uint32_t index = 0;
    for (std::size_t at = first; at < std::min(first + orders_, reference.size()); ++at) {
      index = slot(index, reference[at]);
      if (index == 0) break;
      ++ngrams_[index].in_reference;
    }
  }
  for (Ngram& ngram : ngrams_) {
    ngram.most_in_a_reference =
        std::max(ngram.most_in_a_reference, std::exchange(ngram.in_reference, 0));
  }
}

std::vector<int64_t> NgramMatcher::take_matches() {
  std::vector<int64_t> matches(orders_);
  for (Ngram& ngram : ngrams_) {
    matches[ngram.order] +=
        std::min(ngram.in_hypothesis, std::exchange(ngram.most_in_a_reference, 0));
  }
  return matches;
}

std::uint32_t& NgramMatcher::slot(std::uint32_t prefix, std::uint32_t last) {
  constexpr std::uint64_t golden_ratio = 0x9E3779B97F4A7C15;  // Fibonacci hashing
  const std::uint64_t hash = ((std::uint64_t{last} << 32) | prefix) * golden_ratio;
  for (std::size_t place = hash >> (64 - std::countr_zero(slots_.size()));; ++place) {
    std::uint32_t& index = slots_[place & (slots_.size() - 1)];
    if (index == 0 || (ngrams_[index].prefix == prefix && ngrams_[index].last == last))
      return index;
  }
}

}  // namespace weft::detail
