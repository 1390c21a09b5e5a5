// Loops over arrays, a vector at a time. A loop body gets a `lanes` object that loads and stores
// its share of any array, so that it is written once for whole vectors and for the last few
// elements.
#if defined(WEFT_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_LANES_INL
#undef WEFT_LANES_INL
#else
#define WEFT_LANES_INL
#endif

#include <hwy/cache_control.h>
#include <weft/device/cpu/half-inl.h>

#include <algorithm>

/// For a lambda that takes or returns vectors: a real call would pass them through memory.
#ifdef WEFT_SANITIZE
#define WEFT_INLINED \
  __attribute__((noinline)) HWY_ATTR  // instrumented copies take minutes to compile
#else
#define WEFT_INLINED __attribute__((always_inline)) HWY_ATTR
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
struct WholeLanes {
  static constexpr std::int64_t count = Vec<T>::lanes;
  std::int64_t at;

  /// Arrays hold T, or a 16-bit type if T is float.
  template <class S>
  HWY_INLINE Vec<T> load(const S* array) const {
    return load_vector(array + at);
  }
  template <class S>
  HWY_INLINE void store(S* array, Vec<T> value) const {
    store_vector(array + at, value);
  }
  /// `value` in the lanes that hold elements, and `filler` in the rest.
  HWY_INLINE Vec<T> only(Vec<T> value, double /*filler*/) const { return value; }
};

/// Fewer elements than a vector holds. The other lanes load as 0 and touch no memory.
template <class T>
struct PartialLanes {
  std::int64_t at, count;

  HWY_INLINE Mask<T> used() const { return hn::FirstN(hn::ScalableTag<T>(), count); }

  /// A few elements take less time than a call to memcpy.
  template <class S>
  HWY_INLINE void copy(const S* from, S* to) const {
    if constexpr (sizeof(T) == 1) return void(std::copy_n(from, count, to));
    for (std::int64_t i = 0; i < Vec<T>::lanes; ++i) {
      if (i < count) to[i] = from[i];
    }
  }

  template <class S>
  static constexpr bool can_mask = std::is_same_v<S, T> && !HWY_MEM_OPS_MIGHT_FAULT;
  /// Only AVX-512 has masks for 16 bits.
  template <class S>
  static constexpr bool can_mask_bits = std::is_class_v<S> && can_mask<T> && is_avx512;

  template <class S>
  WEFT_LONG Vec<T> load(const S* array) const {
    if constexpr (can_mask<S>) {
      return hn::MaskedLoad(used(), hn::ScalableTag<T>(), array + at);
    } else if constexpr (can_mask_bits<S>) {
      const hn::Rebind<std::uint16_t, hn::ScalableTag<T>> tag;
      return widened(S(), hn::MaskedLoad(hn::FirstN(tag, count), tag, &array[at].bits));
    } else {
      S staged[Vec<T>::lanes] = {};
      copy(array + at, staged);
      return load_vector(staged);
    }
  }

  template <class S>
  WEFT_LONG void store(S* array, Vec<T> value) const {
    if constexpr (can_mask<S>) {
      hn::BlendedStore(value.raw, used(), hn::ScalableTag<T>(), array + at);
    } else if constexpr (can_mask_bits<S>) {
      const hn::Rebind<std::uint16_t, hn::ScalableTag<T>> tag;
      hn::BlendedStore(narrowed(S(), value), hn::FirstN(tag, count), tag, &array[at].bits);
    } else {
      S staged[Vec<T>::lanes];
      store_vector(staged, value);
      copy(staged, array + at);
    }
  }

  WEFT_LONG Vec<T> only(Vec<T> value, double filler) const {
    return select(used(), value, Vec<T>(filler));
  }
};

/// Calls `body(lanes)` over the elements [begin, end).
template <class T, class Body>
HWY_INLINE void for_lanes(std::int64_t begin, std::int64_t end, const Body& body) {
  std::int64_t at = begin;
  for (; at + Vec<T>::lanes <= end; at += Vec<T>::lanes) body(WholeLanes<T>{at});
  if (at < end) body(PartialLanes<T>{at, end - at});
}

template <class T, class Body>
HWY_INLINE void for_lanes(std::int64_t count, const Body& body) {
  for_lanes<T>(0, count, body);
}

/// Elements `step` apart; a step of 0 repeats one.
template <class S, class T, template <class> class Lanes>
HWY_INLINE Vec<T> load_strided(Lanes<T> lanes, const S* array, std::int64_t step) {
  if (step == 1) return lanes.load(array);
  if (step == 0) return Vec<T>(T(*array));
  T staged[Vec<T>::lanes] = {};
  for (std::int64_t i = 0; i < lanes.count; ++i) staged[i] = array[(lanes.at + i) * step];
  return WholeLanes<T>{0}.load(staged);
}

template <class T, class Lanes, class S>
HWY_INLINE void store_or_add(Lanes lanes, S* array, Vec<T> value, bool accumulate) {
  lanes.store(array, accumulate ? lanes.load(array) + value : value);
}

/// The sum of `term(lanes)` over `count` elements, in every lane. Summed in blocks, so that the
/// rounding error does not grow with the count. A cheap term needs several chains of additions.
template <class T, int Chains = 1, class Term>
HWY_INLINE Vec<T> sum_over(std::int64_t count, const Term& term) {
  constexpr std::int64_t block = 128 * Chains * Vec<T>::lanes;
  double total = 0;
  for (std::int64_t at = 0; at < count;) {
    const std::int64_t end = std::min(at + block, count);
    Vec<T> sum;
    if constexpr (Chains > 1) {
      Vec<T> parts[Chains];
      for (; at + Chains * Vec<T>::lanes <= end; at += Chains * Vec<T>::lanes) {
        for (int i = 0; i < Chains; ++i)
          parts[i] = parts[i] + term(WholeLanes<T>{at + i * Vec<T>::lanes});
      }
      for (const Vec<T>& part : parts) sum = sum + part;
    }
    for_lanes<T>(at, end, [&](auto lanes) WEFT_INLINED { sum = sum + lanes.only(term(lanes), 0); });
    if (count <= block) return sum_of_lanes(sum);
    total += first_lane(sum_of_lanes(sum));
    at = end;
  }
  return Vec<T>(total);
}

/// The largest of `count` elements, in every lane.
template <class T>
HWY_INLINE Vec<T> max_over(const T* array, std::int64_t count) {
  Vec<T> largest(-infinity);
  for_lanes<T>(count, [&](auto lanes) WEFT_INLINED {
    largest = max(largest, lanes.only(lanes.load(array), -infinity));
  });
  return max_of_lanes(largest);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
