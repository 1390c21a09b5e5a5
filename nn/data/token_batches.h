#pragma once

#include <weft/nn/data/batch.h>

#include <cstdint>
#include <vector>

namespace weft {

struct BatchOptions {
  /// The most target tokens in a batch, with padding. Sources may have twice as many. A pair that
  /// is larger by itself gets a batch of its own.
  int64_t tokens = 2048;
  std::uint64_t seed = 0;
  Device device = default_device();
  /// Rounds each size of a batch up to one of four a doubling, so that captured steps meet few
  /// shapes.
  /// A length never grows past a power of two.
  bool bucketed = false;
};

/// Batches of pairs of similar length, so that little of the work goes on padding.
class TokenBatches {
 public:
  explicit TokenBatches(std::vector<IdPair> pairs, const BatchOptions& options = {});

  /// The same in every epoch.
  std::size_t size() const { return batches_.size(); }
  PairBatch operator[](std::size_t index) const;
  /// Deals the pairs out anew and reorders the batches, as a function of the seed and the epoch.
  void shuffle(int64_t epoch);

 private:
  /// With its start or end token, and the bucket's padding.
  int64_t positions(const Ids& sentence) const;
  /// What a row counts for against the limit on tokens.
  int64_t row_cost(const IdPair& pair) const;

  std::vector<IdPair> pairs_;
  BatchOptions options_;
  std::vector<std::vector<std::size_t>> batches_;
};

}  // namespace weft
