// A merge sort in which every item finds its own new place, by binary searches in the other runs.
#pragma once

#include <weft/device/cuda/kernel.h>

namespace weft::cuda {

/// The first index in [first, last) for which `is_before` is false; it is true of all before that.
template <class Predicate>
WEFT_DEVICE int64_t partition_point(int64_t first, int64_t last, const Predicate& is_before) {
  while (first < last) {
    const int64_t middle = (first + last) / 2;
    if (is_before(middle))
      first = middle + 1;
    else
      last = middle;
  }
  return first;
}

/// By key, and equal keys by their places.
struct ByKey {
  const int64_t* keys;

  WEFT_DEVICE bool operator()(int64_t a, int64_t b) const {
    return keys[a] != keys[b] ? keys[a] < keys[b] : a < b;
  }
};

constexpr int runs_per_merge = 16;

/// Null `from` is the items in their first order.
template <class Order>
WEFT_GLOBAL void merge_runs(int64_t count, int64_t segment, int64_t run, const int64_t* from,
                            int64_t* to, Order comes_first) {
  await_earlier_kernels();
  const int64_t place = thread_index();
  if (place >= count) return;
  const auto item_at = [&](int64_t at) { return from != nullptr ? from[at] : at; };
  const int64_t item = item_at(place);
  const int64_t segment_end = place - place % segment + segment;
  const int64_t first = place - place % segment % (run * runs_per_merge);
  const int64_t end = std::min(first + run * runs_per_merge, segment_end);
  int64_t before = 0;
  constexpr int together = 4;  // searches that go in step, so that their loads overlap
  for (int64_t start = first; start < end; start += together * run) {
    Pack<int64_t, together> passed{};
    const auto leap = [&](int64_t distance) {
      unrolled<together>([&](int i) {
        const int64_t at = start + i * run + passed[i] + distance - 1;
        passed[i] += comes_first(item_at(at < end ? at : place), item) ? distance : 0;
      });
    };
#pragma unroll 1
    for (int64_t distance = run / 2; distance > 0; distance /= 2) leap(distance);
    leap(1);
    unrolled<together>([&](int i) { before += passed[i]; });
  }
  to[first + before] = item;
}

/// The numbers below `count`, with each `segment` of them sorted by an order that has no ties.
class Sorted {
 public:
  template <class Order>
  Sorted(int64_t count, int64_t segment, const Order& order) : buffers_(2 * count) {
    int64_t* to = buffers_.data();
    for (int64_t run = 1; run == 1 || run < segment; run *= runs_per_merge) {
      launch(merge_runs<Order>, thread_each(count), count, segment, run, items_, to, order);
      items_ = to;
      to = to == buffers_.data() ? to + count : buffers_.data();
    }
  }

  const int64_t* items() const { return items_; }

 private:
  Scratch<int64_t> buffers_;
  const int64_t* items_ = nullptr;
};

}  // namespace weft::cuda
