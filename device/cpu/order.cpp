#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/order.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/sort/vqsort.h>
#include <weft/device/cpu/folds-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// An element's key above its place, in one number that Highway sorts.
template <class T>
struct Entry {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint64_t, hwy::uint128_t>;

  static HWY_INLINE Bits of(T x, int64_t place, Order order) {
    if constexpr (sizeof(T) == 4) {
      return std::uint64_t{sort_key(x, order)} << 32 | place;
    } else {
      return {.lo = static_cast<std::uint64_t>(place), .hi = sort_key(x, order)};
    }
  }
  static HWY_INLINE int64_t place(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  static HWY_INLINE int64_t place(hwy::uint128_t bits) { return static_cast<int64_t>(bits.lo); }
};

template <class T>
HWY_INLINE int64_t first_place(const T* x, int64_t width, Order order) {
  int64_t at = 0;
  if constexpr (std::is_floating_point_v<T>) {
    const T best = order.descending ? fold_run<MaxFold>(x, width) : fold_run<MinFold>(x, width);
    if (!std::isnan(best)) {
      while (at + Vec<T>::lanes <= width && all<T>(hn::Not(load_vector(x + at) == Vec<T>(best))))
        at += Vec<T>::lanes;
      while (x[at] != best) ++at;
      return at;
    }
  }
  SortKey<T> least = ~SortKey<T>{0};
  for (int64_t i = 0; i < width; ++i) least = std::min(least, sort_key(x[i], order));
  while (sort_key(x[at], order) != least) ++at;
  return at;
}

/// Highway's sort takes a microsecond to start, so this many entries are placed by counting.
constexpr int64_t few = 64;

template <class Bits>
HWY_INLINE void sort_entries(Bits* entries, int64_t count) {
  if constexpr (std::is_integral_v<Bits>) {
    if (count <= few) {
      constexpr hn::ScalableTag<std::int32_t> tag;  // signed, which every instruction set compares
      std::int32_t keys[few];
      Bits given[few];
      std::fill_n(keys, few, INT32_MAX);
      for (int64_t i = 0; i < count; ++i) {
        given[i] = entries[i];
        keys[i] = static_cast<std::int32_t>(given[i] >> 32 ^ 0x80000000);
      }
      // Equal keys are in the order of their places already, and take their turns.
      std::uint8_t taken[few] = {};
      for (int64_t i = 0; i < count; ++i) {
        std::size_t smaller_keys = 0;
        for (int64_t at = 0; at < count; at += Vec<std::int32_t>::lanes)
          smaller_keys +=
              hn::CountTrue(tag, hn::Lt(hn::LoadU(tag, keys + at), hn::Set(tag, keys[i])));
        entries[smaller_keys + taken[smaller_keys]++] = given[i];
      }
      return;
    }
  } else if (count <= few || HWY_TARGET >= HWY_EMU128) {  // where Highway's takes no such keys
    return std::sort(entries, entries + count);
  }
  thread_local const hwy::Sorter sort;
  sort(entries, count, hwy::SortAscending());
}

/// Gathers candidates until `room` is full, keeps the first k, and from then on passes over
/// whatever comes after the last of those.
template <class T>
void first_places(const TopKArgs& args, const T* x, std::span<typename Entry<T>::Bits> room,
                  int64_t* places) {
  constexpr hn::ScalableTag<T> tag;
  const Order order = args.order;
  const int64_t width = args.width;
  int64_t count = std::ssize(room);
  for (int64_t i = 0; i < count; ++i) room[i] = Entry<T>::of(x[i], i, order);
  for (int64_t at = count;;) {
    sort_entries(room.data(), count);
    if (at == width) break;
    const T last = x[Entry<T>::place(room[args.k - 1])];
    const SortKey<T> last_key = sort_key(last, order);
    const Vec<T> bound = hn::Set(tag, last);
    for (count = args.k; at < width && count + Vec<T>::lanes <= std::ssize(room);) {
      const int64_t lanes = std::min(Vec<T>::lanes, width - at);
      std::uint64_t candidates = (1U << lanes) - 1;
      if (lanes == Vec<T>::lanes) {
        const Vec<T> values = load_vector(x + at);
        hn::StoreMaskBits(tag, hn::Not(order.descending ? values < bound : values > bound),
                          reinterpret_cast<std::uint8_t*>(&candidates));
      }
      for (; candidates != 0; candidates &= candidates - 1) {
        const int64_t place = at + std::countr_zero(candidates);
        room[count] = Entry<T>::of(x[place], place, order);
        count += sort_key(x[place], order) < last_key ? 1 : 0;
      }
      at += lanes;
    }
  }
  for (int64_t i = 0; i < args.k; ++i) places[i] = Entry<T>::place(room[i]);
}

template <class T>
void topk(const TopKArgs& args) {
  if (args.k == 0) return;
  parallel_for(args.rows, (args.k == 1 ? 1 : 16) * args.width, [&](Range rows) {
    if (args.k == 1) {
      for (int64_t row = rows.begin; row < rows.end; ++row)
        args.places[row] = first_place(as<T>(args.x, row * args.width), args.width, args.order);
      return;
    }
    const auto size = static_cast<std::size_t>(
        args.width <= few ? args.width : std::min(args.width, 2 * args.k + 2 * Vec<T>::lanes));
    const Scratch<typename Entry<T>::Bits> room(size);
    for (int64_t row = rows.begin; row < rows.end; ++row)
      first_places(args, as<T>(args.x, row * args.width), {room.data(), size},
                   args.places + row * args.k);
  });
}

/// A row's first k, in two passes. The first takes the largest of each of a few interleaved groups:
/// at least k elements reach the kth of those, and seldom many more. The second gathers them while
/// it adds up the exponentials.
template <class T>
class TopLogSoftmax {
  using V = Vec<T>;

 public:
  explicit TopLogSoftmax(const TopKArgs& args)
      : args_(args),
        groups_(std::min(args.width, (args.k / V::lanes * 2 + 2) * V::lanes)),
        maxima_(groups_),
        entries_(args.width) {}

  void run(int64_t row) const {
    const T* x = as<T>(args_.x, row * args_.width);
    const auto [largest, least_needed] = bounds(x);
    const V shift = softmax_shift(V(largest));
    const V bound(least_needed);
    auto* entries = entries_.data();
    int64_t count = 0;
    const V total = sum_over<T>(args_.width, [&](auto lanes) WEFT_INLINED {
      const V values = lanes.load(x);
      if (HWY_UNLIKELY(!all<T>(values < bound))) {
        std::uint64_t found = 0;
        hn::StoreMaskBits(typename V::Tag(), hn::Not(values < bound),
                          reinterpret_cast<std::uint8_t*>(&found));
        for (found &= (1U << lanes.count) - 1; found != 0; found &= found - 1) {
          const int64_t place = lanes.at + std::countr_zero(found);
          entries[count++] = Entry<T>::of(x[place], place, args_.order);
        }
      }
      return exp_nonpositive(lanes.only(values - shift, 0));
    });
    sort_entries(entries, count);
    const T log_total = first_lane(softmax_log_total(total));
    for (int64_t i = 0; i < args_.k; ++i) {
      const int64_t place = args_.places[row * args_.k + i] = Entry<T>::place(entries[i]);
      *as<T>(args_.log_probabilities, row * args_.k + i) = x[place] - first_lane(shift) - log_total;
    }
  }

 private:
  /// The largest element, and one that k reach. A NaN may be passed over, or be either.
  std::pair<T, T> bounds(const T* x) const {
    T* maxima = maxima_.data();
    const int64_t rounds = args_.width / groups_;
    fold_rows<QuickMaxFold>(x, rounds, groups_, groups_, {maxima});
    for_lanes<T>(args_.width - rounds * groups_, [&](auto lanes) WEFT_INLINED {
      lanes.store(maxima, max(lanes.load(maxima), lanes.load(x + rounds * groups_)));
    });
    const T largest = first_lane(max_over(maxima, groups_));
    if (args_.k == 1) return {largest, largest};
    auto* entries = entries_.data();
    for (int64_t i = 0; i < groups_; ++i) entries[i] = Entry<T>::of(maxima[i], i, args_.order);
    sort_entries(entries, groups_);
    return {largest, maxima[Entry<T>::place(entries[args_.k - 1])]};
  }

  struct QuickMaxFold : MaxFold {
    static HWY_INLINE V merge(V a, V b) { return max(a, b); }
  };

  const TopKArgs& args_;
  int64_t groups_;
  Scratch<T> maxima_;
  Scratch<typename Entry<T>::Bits> entries_;
};

template <class T>
void top_log_softmax(const TopKArgs& args) {
  if (args.k == 0) return;
  parallel_for(args.rows, 2 * args.width, [&](Range rows) {
    const TopLogSoftmax<T> each(args);
    for (int64_t row = rows.begin; row < rows.end; ++row) each.run(row);
  });
}

OrderKernels table() { return {WEFT_NUMBER_KERNEL(topk), WEFT_KERNEL(top_log_softmax)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(order_kernels)
#endif
