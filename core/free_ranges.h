#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <utility>

namespace weft {

/// The unused parts of one chunk of memory, as offsets. Neighbours merge.
class FreeRanges {
 public:
  explicit FreeRanges(std::size_t size) { insert(0, size); }

  /// The size of the smallest range that holds `size` bytes, or 0 if none does.
  std::size_t best_fit(std::size_t size) const {
    const auto found = by_size_.lower_bound({size, 0});
    return found == by_size_.end() ? 0 : found->first;
  }

  /// Cuts `size` bytes from one end of the best-fitting range, which must exist.
  std::size_t take(std::size_t size, bool from_top) {
    const auto [available, offset] = *by_size_.lower_bound({size, 0});
    erase(by_offset_.find(offset));
    if (available > size) insert(from_top ? offset : offset + size, available - size);
    return from_top ? offset + available - size : offset;
  }

  void give_back(std::size_t offset, std::size_t size) {
    auto after = by_offset_.lower_bound(offset);
    if (after != by_offset_.end() && after->first == offset + size) {
      size += after->second;
      after = erase(after);
    }
    if (after != by_offset_.begin()) {
      if (const auto before = std::prev(after); before->first + before->second == offset) {
        offset = before->first;
        size += before->second;
        erase(before);
      }
    }
    insert(offset, size);
  }

 private:
  using SizeByOffset = std::map<std::size_t, std::size_t>;

  void insert(std::size_t offset, std::size_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  SizeByOffset::iterator erase(SizeByOffset::iterator range) {
    by_size_.erase({range->second, range->first});
    return by_offset_.erase(range);
  }

  SizeByOffset by_offset_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
};

}  // namespace weft
