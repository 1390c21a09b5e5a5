#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/order.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/sort/vqsort.h>
#include <weft/device/cpu/simd-inl.h>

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
  SortKey<T> least = ~SortKey<T>{0};
  int64_t best_block = 0;
  constexpr int64_t block = 128;
  for (int64_t begin = 0; begin < width; begin += block) {
    SortKey<T> own = least;
    const int64_t end = std::min(begin + block, width);
    for (int64_t i = begin; i < end; ++i) own = std::min(own, sort_key(x[i], order));
    if (own < least) best_block = begin;
    least = own;
  }
  while (sort_key(x[best_block], order) != least) ++best_block;
  return best_block;
}

/// Gathers candidates until `room` is full, keeps the first k, and from then on passes over
/// whatever comes after the last of those.
template <class T>
void first_places(const TopKArgs& args, const T* x, std::span<typename Entry<T>::Bits> room,
                  int64_t* places) {
  thread_local const hwy::Sorter sort;
  const Order order = args.order;
  const int64_t width = args.width;
  int64_t count = std::ssize(room);
  for (int64_t i = 0; i < count; ++i) room[i] = Entry<T>::of(x[i], i, order);
  for (int64_t at = count;;) {
    sort(room.data(), count, hwy::SortAscending());
    if (at == width) break;
    const T last = x[Entry<T>::place(room[args.k - 1])];
    const SortKey<T> last_key = sort_key(last, order);
    const Vec<T> bound = hn::Set(hn::ScalableTag<T>(), last);
    for (count = args.k; at < width && count + Vec<T>::lanes <= std::ssize(room);) {
      const int64_t end = std::min(at + Vec<T>::lanes, width);
      if (end - at == Vec<T>::lanes) {
        const Vec<T> values = load_vector(x + at);
        if (all<T>(order.descending ? values < bound : values > bound)) at = end;
      }
      for (; at < end; ++at) {
        room[count] = Entry<T>::of(x[at], at, order);
        count += sort_key(x[at], order) < last_key ? 1 : 0;
      }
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
    const auto size =
        static_cast<std::size_t>(std::min(args.width, std::max<int64_t>(3 * args.k, 64)));
    const Scratch<typename Entry<T>::Bits> room(size);
    for (int64_t row = rows.begin; row < rows.end; ++row)
      first_places(args, as<T>(args.x, row * args.width), {room.data(), size},
                   args.places + row * args.k);
  });
}

OrderKernels table() { return {WEFT_NUMBER_KERNEL(topk)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(order_kernels)
#endif
