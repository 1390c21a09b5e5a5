// Keys and values for a search, in which rows keep changing places. Each position's are stored
// once, in a slot, and only a table of slots is reordered: hypotheses share their common past, and
// their sentence's source.
#pragma once

#include <weft/core/tensor.h>

#include <span>
#include <vector>

namespace weft {

/// Which slot holds each position of each row. One serves all the layers of a stack.
class SlotTable {
 public:
  /// With no positions yet.
  SlotTable(int64_t rows, Device device);
  /// For slots that are a padded batch [rows, positions] in order, with these lengths.
  SlotTable(const Tensor& lengths, int64_t positions);

  /// Gives each row one more position, in a slot that no row needs any longer, or else a new one.
  void extend();
  /// Row i becomes what row `parents[i]` was.
  void reorder(std::span<const int64_t> parents);

  int64_t positions() const { return positions_; }
  int64_t slots() const { return slots_; }
  /// [rows, positions], with -1 for padding.
  const Tensor& places() const;
  /// [rows]: the slots that the last `extend` gave out.
  const Tensor& newest() const { return newest_; }

 private:
  Device device_;
  int64_t rows_, positions_ = 0, slots_ = 0;
  std::vector<int64_t> table_;
  mutable Tensor places_;
  Tensor newest_;
};

/// One attention layer's keys and values, each [slots, width]. It has no gradient.
class SlotCache {
 public:
  SlotCache() = default;
  /// From two of [rows, positions, width].
  SlotCache(const Tensor& keys, const Tensor& values);
  // A copy would share the slots, which are written in place.
  SlotCache(SlotCache&&) = default;
  SlotCache& operator=(SlotCache&&) = default;
  ~SlotCache() = default;

  /// Stores two of [rows, 1, width] in the table's newest slots.
  void store(const SlotTable& table, const Tensor& keys, const Tensor& values);
  /// Attention from one query [rows, 1, width] in each row to the row's positions.
  Tensor attend(const SlotTable& table, const Tensor& queries, int64_t heads) const;
  /// The keys and the values, as two of [rows, positions, width], for a table with no padding.
  std::pair<Tensor, Tensor> gathered(const SlotTable& table) const;

 private:
  Tensor keys_, values_;
};

}  // namespace weft
