#include <weft/core/check.h>
#include <weft/nn/data/batching.h>
#include <weft/nn/data/token_batches.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <random>

namespace weft {
namespace {

/// How many buckets there are below this one.
int64_t bucket_number(int64_t bucket) {
  const int doublings = std::max(static_cast<int>(std::bit_width<std::uint64_t>(bucket)) - 3, 0);
  return 4 * int64_t{doublings} + (bucket >> doublings) - 1;
}

}  // namespace

TokenBatches::TokenBatches(std::vector<IdPair> pairs, const BatchOptions& options)
    : pairs_(std::move(pairs)), options_(options) {
  WEFT_CHECK(options.tokens > 0, "a batch needs at least 1 token, not {}", options.tokens);
  shuffle(0);
}

PairBatch TokenBatches::operator[](std::size_t index) const {
  WEFT_CHECK(index < size(), "batch {} is out of range for {} batches", index, size());
  std::vector<IdPair> members;
  BatchShape shape;
  int64_t widest = 1;
  for (const std::size_t number : batches_[index]) {
    const IdPair& pair = members.emplace_back(pairs_[number]);
    shape.source_positions = std::max(shape.source_positions, positions(pair.source));
    shape.target_positions = std::max(shape.target_positions, positions(pair.target));
    widest = std::max(widest, row_cost(pair));
  }
  if (options_.bucketed)
    shape.rows = std::min(bucket_of(std::ssize(members)), options_.tokens / widest);
  return make_batch(members, options_.device, shape);
}

int64_t TokenBatches::positions(const Ids& sentence) const {
  return options_.bucketed ? bucket_of(std::ssize(sentence) + 1) : std::ssize(sentence) + 1;
}

int64_t TokenBatches::row_cost(const IdPair& pair) const {
  return std::max(positions(pair.target), (positions(pair.source) + 1) / 2);
}

void TokenBatches::shuffle(int64_t epoch) {
  std::mt19937_64 random = epoch_generator(options_.seed, epoch);
  std::vector<std::size_t> order(pairs_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  // Chance only orders pairs of equal lengths, so the cuts fall in the same places every epoch.
  // Source lengths rise and fall by turns, so that they stay close where the target length changes.
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    const int64_t source = std::ssize(pairs_[index].source);
    const int64_t target = positions(pairs_[index].target);
    const int64_t turn = options_.bucketed ? bucket_number(target) : target - 1;
    return std::pair(target, turn % 2 == 0 ? source : -source);
  });

  batches_.clear();
  int64_t widest = 0;
  for (const std::size_t index : order) {
    const int64_t width = row_cost(pairs_[index]);
    widest = std::max(widest, width);
    if (batches_.empty() || (std::ssize(batches_.back()) + 1) * widest > options_.tokens) {
      batches_.emplace_back();
      widest = width;
    }
    batches_.back().push_back(index);
  }
  std::ranges::shuffle(batches_, random);
}

}  // namespace weft
