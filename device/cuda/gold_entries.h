// Index gold and sparse gold, as one thing.
#pragma once

#include <weft/device/cuda/sort.h>
#include <weft/device/cuda/teams.h>

namespace weft::cuda {

/// One row's entries. As a reader it gives each class its gold, and skips ahead by searching, so a
/// pass costs what its classes do plus the entries among them. A bad label is never met.
template <class T>
class Entries {
 public:
  /// None if the row is not `wanted`, or the gold is dense.
  WEFT_DEVICE Entries(const GoldInput& gold, int64_t row, bool wanted) {
    if (wanted && gold.labels != nullptr) {
      classes_ = gold.labels + row;
      count_ = 1;
    } else if (wanted && gold.row_starts != nullptr) {
      const int64_t first = gold.row_starts[row];
      classes_ = gold.entry_classes + first;
      values_ = static_cast<const T*>(gold.entry_values) + first;
      count_ = gold.row_starts[row + 1] - first;
    }
    go_to(0);
  }

  WEFT_DEVICE int64_t count() const { return count_; }
  WEFT_DEVICE int64_t category(int64_t entry) const { return classes_[entry]; }
  WEFT_DEVICE T value(int64_t entry) const { return values_ != nullptr ? values_[entry] : T(1); }

  template <int N>
  WEFT_DEVICE Pack<T, N> operator()(Span<N> span) {
    if (next_class_ < span.category)
      go_to(partition_point(next_, count_,
                            [&](int64_t entry) { return category(entry) < span.category; }));
    Pack<T, N> gold{};
    for (; next_class_ < span.category + N; go_to(next_ + 1)) {
      const T added = value(next_);
      unrolled<N>([&](int i) { gold[i] += next_class_ == span.category + i ? added : T(0); });
    }
    return gold;
  }

 private:
  WEFT_DEVICE void go_to(int64_t entry) {
    next_ = entry;
    next_class_ = entry < count_ ? category(entry) : INT64_MAX;
  }

  const int64_t* classes_ = nullptr;
  const T* values_ = nullptr;
  int64_t count_ = 0, next_ = 0, next_class_ = 0;
};

template <class T, int N>
WEFT_DEVICE Pack<T, N> read_dense(const GoldInput& gold, Span<N> span) {
  return with_storage<T>(gold.dense_dtype, [&](auto stored) {
    return read<decltype(stored), N>(gold.dense, span.offset);
  });
}

}  // namespace weft::cuda
