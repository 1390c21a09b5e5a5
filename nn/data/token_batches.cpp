#include <weft/core/check.h>
#include <weft/nn/data/batching.h>
#include <weft/nn/data/token_batches.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <random>

namespace weft {
namespace {

/// How many buckets there are below this one.
int64_t bucket_number(int64_t bucket) {
  const int doublings = std::max(static_cast<int>(std::bit_width<std::uint64_t>(bucket)) - 3, 0);
  return 4 * int64_t{doublings} + (bucket >> doublings) - 1;
}

/// What a row with these positions counts for against the limit on tokens.
int64_t row_cost(int64_t source, int64_t target) { return std::max(target, (source + 1) / 2); }

/// Never none of a corpus that has pairs.
std::uint64_t pairs_in_an_epoch(const WeightedPairs& corpus) {
  return static_cast<std::uint64_t>(
      std::max(std::round(corpus.weight * static_cast<double>(corpus.pairs.size())),
               corpus.pairs.size() > 0 ? 1.0 : 0.0));
}

std::vector<std::uint32_t> draw_epoch(std::span<const WeightedPairs> corpora,
                                      std::mt19937_64& random) {
  std::uint64_t pairs = 0;
  std::uint64_t drawn = 0;
  for (const WeightedPairs& corpus : corpora) {
    pairs += corpus.pairs.size();
    drawn += pairs_in_an_epoch(corpus);
  }
  WEFT_CHECK(std::max(pairs, drawn) <= UINT32_MAX,
             "the corpora have {} pairs, and {} with their weights, but the limit is {}", pairs,
             drawn, UINT32_MAX);
  std::vector<std::uint32_t> numbers;
  numbers.reserve(drawn);
  for (std::uint32_t number = 0; const WeightedPairs& corpus : corpora) {
    const std::uint64_t size = corpus.pairs.size();
    if (size == 0) continue;
    const std::uint64_t copies = pairs_in_an_epoch(corpus) / size;
    std::uint64_t extra = pairs_in_an_epoch(corpus) % size;
    for (std::uint64_t left = size; left > 0; --left) {
      const std::uint64_t one_more = extra > 0 && random() % left < extra ? 1 : 0;
      extra -= one_more;
      numbers.insert(numbers.end(), copies + one_more, number++);
    }
  }
  return numbers;
}

}  // namespace

void WeightedPairs::check(double weight) {
  WEFT_CHECK(weight > 0 && weight <= 1000,
             "a corpus's weight must be above 0 and at most 1000, not {}", weight);
}

TokenBatches::TokenBatches(const BatchOptions& options, std::vector<WeightedPairs> corpora)
    : corpora_(std::move(corpora)), options_(options) {
  WEFT_CHECK(options.tokens > 0, "a batch needs at least 1 token, not {}", options.tokens);
  for (const WeightedPairs& corpus : corpora_) WeightedPairs::check(corpus.weight);
  shuffle(0);
  size_ = batches_.size();
}

TokenBatches::TokenBatches(EncodedPairs pairs, const BatchOptions& options)
    : TokenBatches(mixed({{std::move(pairs)}}, options)) {}

TokenBatches TokenBatches::mixed(std::vector<WeightedPairs> corpora, const BatchOptions& options) {
  return {options, std::move(corpora)};
}

std::pair<const EncodedPairs&, std::size_t> TokenBatches::find(PairNumber number) const {
  std::size_t rest = number;
  auto corpus = corpora_.begin();
  for (; rest >= corpus->pairs.size(); ++corpus) rest -= corpus->pairs.size();
  return {corpus->pairs, rest};
}

PairBatch TokenBatches::operator[](std::size_t index) const {
  WEFT_CHECK(index < size(), "batch {} is out of range for {} batches", index, size());
  const Cut cut = batches_[index % batches_.size()];
  std::vector<IdPair> members;
  BatchShape shape;
  for (const PairNumber number : std::span(order_).subspan(cut.start, cut.size)) {
    const auto [pairs, place] = find(number);
    const IdPair& pair = members.emplace_back(pairs[place]);
    shape.source_positions = std::max(shape.source_positions, positions(std::ssize(pair.source)));
    shape.target_positions = std::max(shape.target_positions, positions(std::ssize(pair.target)));
  }
  if (options_.bucketed) {
    const int64_t widest = row_cost(shape.source_positions, shape.target_positions);
    shape.rows = std::min(bucket_of(std::ssize(members)), options_.tokens / widest);
  }
  return make_batch(members, options_.device, shape);
}

int64_t TokenBatches::positions(int64_t length) const {
  return options_.bucketed ? bucket_of(length + 1) : length + 1;
}

void TokenBatches::shuffle(int64_t epoch) {
  std::mt19937_64 random = epoch_generator(options_.seed, epoch);
  order_ = std::vector<PairNumber>();  // so that two are never held
  order_ = draw_epoch(corpora_, random);
  std::ranges::shuffle(order_, random);
  // Chance only orders pairs of equal lengths, so the same pairs are cut in the same places.
  // Source lengths rise and fall by turns, so that they stay close where the target length changes.
  std::map<std::pair<int64_t, int64_t>, std::vector<PairNumber>> by_lengths;
  for (const PairNumber number : order_) {
    const auto [pairs, place] = find(number);
    const int64_t source = std::ssize(pairs.source(place));
    const int64_t target = positions(std::ssize(pairs.target(place)));
    const int64_t turn = options_.bucketed ? bucket_number(target) : target - 1;
    by_lengths[{target, turn % 2 == 0 ? source : -source}].push_back(number);
  }

  batches_.clear();
  int64_t widest = 0;
  for (std::uint32_t place = 0; const auto& [lengths, numbers] : by_lengths) {
    const int64_t width = row_cost(positions(std::abs(lengths.second)), lengths.first);
    for (const PairNumber number : numbers) {
      widest = std::max(widest, width);
      if (batches_.empty() || (batches_.back().size + 1) * widest > options_.tokens) {
        batches_.push_back({place, 0});
        widest = width;
      }
      ++batches_.back().size;
      order_[place++] = number;
    }
  }
  std::ranges::shuffle(batches_, random);
}

}  // namespace weft
