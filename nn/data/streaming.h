// What corpora share that are read again and again, and never held whole. Not for users.
#pragma once

#include <weft/core/check.h>
#include <weft/core/fingerprint.h>
#include <weft/device/cpu/parallel.h>
#include <weft/device/cpu/threads.h>

#include <bit>
#include <functional>
#include <random>
#include <vector>

namespace weft {

/// The fingerprint of a sequence of texts and numbers.
struct Fingerprint {
  std::uint64_t value = 0;

  Fingerprint& add(std::uint64_t number) {
    value = (std::rotl(value, 29) ^ number) * 0x9E3779B97F4A7C15;
    return *this;
  }
  Fingerprint& add(std::string_view text) { return add(fingerprint(text)); }

  /// After a further reading of a corpus.
  void check_is(std::uint64_t first, std::string_view name) const {
    WEFT_CHECK(value == first, "{} changed while being read", name);
  }
};

/// Picks a share of what it is asked about: all for 1 or more, and the same ones in every run.
class Sampler {
 public:
  explicit Sampler(double share) : share_(share) {}

  bool picks() { return static_cast<double>(random_() >> 11) * 0x1p-53 < share_; }

 private:
  double share_;
  std::mt19937_64 random_;
};

/// Works on items on all threads, some at a time, and then finishes them in their order.
template <class Item>
class Pipeline {
 public:
  /// `work` also gets a number below num_threads() that no other thread has at the time.
  Pipeline(std::function<void(Item&, int64_t)> work, std::function<void(Item&)> finish)
      : work_(std::move(work)), finish_(std::move(finish)) {}

  void add(Item item, std::size_t bytes) {
    constexpr std::size_t bytes_a_thread = std::size_t{1} << 20;
    items_.push_back(std::move(item));
    bytes_ += bytes + sizeof(Item);
    if (bytes_ >= bytes_a_thread * num_threads() && std::ssize(items_) >= num_threads()) flush();
  }

  void flush() {
    if (items_.empty()) return;
    const int64_t parts = std::min<int64_t>(num_threads(), std::ssize(items_));
    cpu::for_each_part(parts, [&](int64_t part) {
      const auto [begin, end] = cpu::split(std::ssize(items_), parts, part);
      for (int64_t i = begin; i < end; ++i) work_(items_[i], part);
    });
    for (Item& item : items_) finish_(item);
    items_.clear();
    bytes_ = 0;
  }

 private:
  std::function<void(Item&, int64_t)> work_;
  std::function<void(Item&)> finish_;
  std::vector<Item> items_;
  std::size_t bytes_ = 0;
};

}  // namespace weft
