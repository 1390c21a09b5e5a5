#pragma once

#include <weft/nn/data/encoded_pairs.h>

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
  /// shapes. A length never grows past a power of two.
  bool bucketed = false;
};

struct WeightedPairs {
  EncodedPairs pairs;
  /// How often an epoch has each pair. With 2.5 it has all of them twice and a half of them, drawn
  /// anew in each epoch, a third time.
  double weight = 1;

  /// Throws unless the weight is one that can be used.
  static void check(double weight);
};

/// Batches of pairs of similar length, so that little of the work goes on padding.
class TokenBatches {
 public:
  explicit TokenBatches(EncodedPairs pairs, const BatchOptions& options = {});
  /// Each batch draws on all the corpora.
  static TokenBatches mixed(std::vector<WeightedPairs> corpora, const BatchOptions& options = {});

  /// The same in every epoch. Where a weight has a fraction, an epoch's draw may fill a few batches
  /// more or fewer; those are then left out, or made up for by repeating some.
  std::size_t size() const { return size_; }
  PairBatch operator[](std::size_t index) const;
  /// Deals the pairs out anew and reorders the batches, as a function of the seed and the epoch.
  void shuffle(int64_t epoch);

 private:
  /// Counts through the corpora, one after another.
  using PairNumber = std::uint32_t;
  struct Cut {
    std::uint32_t start, size;  ///< in order_
  };

  TokenBatches(const BatchOptions& options, std::vector<WeightedPairs> corpora);
  /// The corpus that has a pair, and its number there.
  std::pair<const EncodedPairs&, std::size_t> find(PairNumber number) const;
  /// With its start or end token, and the bucket's padding.
  int64_t positions(int64_t length) const;

  std::vector<WeightedPairs> corpora_;
  BatchOptions options_;
  std::vector<PairNumber> order_;
  std::vector<Cut> batches_;
  std::size_t size_;
};

}  // namespace weft
