#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace weft {

/// Values that never change, in memory or in a mapped file. Copies share them.
template <class T>
class SharedArray : public std::span<const T> {
 public:
  SharedArray() = default;
  SharedArray(std::vector<T> values)
      : SharedArray(std::make_shared<const std::vector<T>>(std::move(values))) {}
  /// The bytes must be aligned for T, and last as long as their owner.
  SharedArray(std::string_view bytes, std::shared_ptr<const void> owner)
      : std::span<const T>(reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)),
        owner_(std::move(owner)) {}

  /// The same bytes.
  template <class Other>
  SharedArray<Other> as() const {
    return {{reinterpret_cast<const char*>(this->data()), this->size_bytes()}, owner_};
  }

 private:
  explicit SharedArray(const std::shared_ptr<const std::vector<T>>& values)
      : std::span<const T>(*values), owner_(values) {}

  std::shared_ptr<const void> owner_;
};

}  // namespace weft
