// Index gold and sparse gold, as one thing.
#pragma once

#include <weft/device/cuda/sort.h>
#include <weft/device/cuda/teams.h>

namespace weft::cuda {

/// One row's entries, in the order of their classes. As a reader it gives those that lie in a span,
/// and skips ahead by searching, so a pass costs what its classes do plus the entries among them. A
/// bad label is never met.
template <class T>
class Entries {
 public:
  /// Entries are numbered through all rows.
  struct Range {
    int64_t first, end;
  };

  /// None if the row is not `wanted`, or the gold is dense.
  WEFT_DEVICE Entries(const GoldInput& gold, int64_t row, bool wanted)
      : classes_(gold.labels != nullptr ? gold.labels : gold.entry_classes),
        values_(static_cast<const T*>(gold.entry_values)) {
    if (wanted && gold.labels != nullptr) {
      left_ = {row, row + 1};
    } else if (wanted && gold.row_starts != nullptr) {
      left_ = {gold.row_starts[row], gold.row_starts[row + 1]};
    }
    go_to(left_.first);
  }

  /// Those that have not been read yet.
  WEFT_DEVICE Range left() const { return left_; }
  WEFT_DEVICE int64_t category(int64_t entry) const { return classes_[entry]; }
  WEFT_DEVICE T value(int64_t entry) const { return values_ != nullptr ? values_[entry] : T(1); }

  template <int N>
  WEFT_DEVICE Range operator()(Span<N> span) {
    if (next_class_ >= span.category + N) return {};
    go_to(partition_point(left_.first, left_.end,
                          [&](int64_t entry) { return category(entry) < span.category; }));
    const int64_t first = left_.first;
    while (next_class_ < span.category + N) go_to(left_.first + 1);
    return {first, left_.first};
  }

  /// Calls `body(i, value)` for each of a span's entries, where `i` is its place in the span.
  template <int N, class Body>
  WEFT_DEVICE void visit(Span<N> span, Range range, const Body& body) const {
#pragma unroll 1
    for (int64_t entry = range.first; entry < range.end; ++entry) {
      const auto place = static_cast<int>(category(entry) - span.category);
      const T given = value(entry);
      unrolled<N>([&](int i) {
        if (i == place) body(i, given);
      });
    }
  }

 private:
  WEFT_DEVICE void go_to(int64_t entry) {
    left_.first = entry;
    next_class_ = entry < left_.end ? category(entry) : INT64_MAX;
  }

  const int64_t* classes_;
  const T* values_;
  Range left_{};
  int64_t next_class_ = 0;
};

template <class T, int N>
WEFT_DEVICE Pack<T, N> read_dense(const GoldInput& gold, Span<N> span) {
  return with_storage<T>(gold.dense_dtype, [&](auto stored) {
    return read<decltype(stored), N>(gold.dense, span.offset);
  });
}

}  // namespace weft::cuda
