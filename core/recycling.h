// An allocator for the small records that every op makes. A graph frees thousands of them at once,
// which is far more than malloc keeps at hand.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace weft::detail {

/// Any thread may give back what another took.
void* take_recycled(std::size_t size);
void recycle(void* record, std::size_t size) noexcept;

template <class T>
struct Recycling {
  using value_type = T;

  Recycling() = default;
  template <class Other>
  Recycling(const Recycling<Other>& /*other*/) {}
  // NOLINTBEGIN(bugprone-sizeof-expression, bugprone-multi-level-*): T may be a pointer
  T* allocate(std::size_t count) { return static_cast<T*>(take_recycled(count * sizeof(T))); }
  void deallocate(T* record, std::size_t count) noexcept { recycle(record, count * sizeof(T)); }
  bool operator==(const Recycling&) const = default;
};  // NOLINTEND(bugprone-sizeof-expression, bugprone-multi-level-*)

template <class T>
using RecycledVector = std::vector<T, Recycling<T>>;

template <class T, class... Args>
std::shared_ptr<T> make_recycled(Args&&... args) {
  return std::allocate_shared<T>(Recycling<T>(), std::forward<Args>(args)...);
}

}  // namespace weft::detail
