#include <weft/core/check.h>
#include <weft/nn/data/token_batches.h>

#include <algorithm>
#include <numeric>
#include <random>

namespace weft {

TokenBatches::TokenBatches(std::vector<IdPair> pairs, const BatchOptions& options)
    : pairs_(std::move(pairs)), options_(options) {
  WEFT_CHECK(options.tokens > 0, "a batch needs at least 1 token, not {}", options.tokens);
  shuffle(0);
}

PairBatch TokenBatches::operator[](std::size_t index) const {
  WEFT_CHECK(index < size(), "batch {} is out of range for {} batches", index, size());
  std::vector<IdPair> members;
  for (const std::size_t pair : batches_[index]) members.push_back(pairs_[pair]);
  return make_batch(members, options_.device);
}

void TokenBatches::shuffle(int64_t epoch) {
  std::seed_seq seeds{options_.seed, options_.seed >> 32, static_cast<std::uint64_t>(epoch)};
  std::mt19937_64 random(seeds);
  std::vector<std::size_t> order(pairs_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  // Chance only orders pairs of equal lengths, so the cuts fall in the same places every epoch.
  // Source lengths rise and fall by turns, so that they stay close where the target length changes.
  std::ranges::stable_sort(order, {}, [&](std::size_t index) {
    const int64_t source = std::ssize(pairs_[index].source);
    const int64_t target = std::ssize(pairs_[index].target);
    return std::pair(target, target % 2 == 0 ? source : -source);
  });

  batches_.clear();
  int64_t widest = 0;
  for (const std::size_t index : order) {
    const IdPair& pair = pairs_[index];
    const int64_t width = std::max(std::ssize(pair.target), std::ssize(pair.source) / 2) + 1;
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
