// The folds of formulas/fold-inl.h, along an array and across rows.
#if defined(WEFT_FOLDS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_FOLDS_INL
#undef WEFT_FOLDS_INL
#else
#define WEFT_FOLDS_INL
#endif

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class Fold, class T>
HWY_INLINE Vec<T> fold_lanes(Vec<T> x) {
  if constexpr (Fold::identity == 0) return sum_of_lanes(x);
  if (!all<T>(hn::Not(is_nan(x)))) return Vec<T>(NAN);
  return Fold::identity < 0 ? max_of_lanes(x) : -max_of_lanes(-x);
}

/// In several chains, so that none waits for its last merge.
template <class Fold, class S, class T = Compute<S>>
HWY_INLINE T fold_run(const S* x, int64_t count) {
  using V = Vec<T>;
  if (count < V::lanes) {  // too few to pay for a fold across lanes
    V total(Fold::identity);
    for (int64_t i = 0; i < count; ++i) total = Fold::merge(total, Fold::term(V(T(x[i]))));
    return first_lane(total);
  }
  constexpr int chains = 4;
  V part[chains] = {V(Fold::identity), V(Fold::identity), V(Fold::identity), V(Fold::identity)};
  int64_t at = 0;
  for (; at + chains * V::lanes <= count; at += chains * V::lanes) {
    for (int i = 0; i < chains; ++i)
      part[i] = Fold::merge(part[i], Fold::term(load_vector(x + at + i * V::lanes)));
  }
  V total = Fold::merge(Fold::merge(part[0], part[1]), Fold::merge(part[2], part[3]));
  for_lanes<T>(at, count, [&](auto lanes) WEFT_INLINED {
    total = Fold::merge(total, lanes.only(Fold::term(lanes.load(x)), Fold::identity));
  });
  return first_lane(fold_lanes<Fold>(total));
}

/// Folds `count` rows of `width` elements, `stride` apart, in order.
template <class Fold, class S, class T = Compute<S>>
void fold_rows(const S* rows, int64_t count, int64_t stride, int64_t width, Output to) {
  // A few rows at a time, so that the chip can follow each one, and rounding stays small.
  constexpr int64_t block = 8;
  T* result = as<T>(to.data);
  for (int64_t first = 0; first == 0 || first < count; first += block) {
    const int64_t taken = std::min(block, count - first);
    for_lanes<T>(width, [&]<class Lanes>(Lanes lanes) WEFT_INLINED {
      Vec<T> part(Fold::identity);
      const auto take = [&](int64_t row) WEFT_INLINED {
        part = Fold::merge(part, Fold::term(lanes.load(rows + (first + row) * stride)));
      };
      if (std::is_same_v<Lanes, WholeLanes<T>> && taken == block) {
        for (int64_t row = 0; row < block; ++row) take(row);
      } else {
        HWY_UNROLL(1)  // copies of this rare loop are slow to compile
        for (int64_t row = 0; row < taken; ++row) take(row);
      }
      lanes.store(result,
                  to.accumulate || first > 0 ? Fold::merge(lanes.load(result), part) : part);
    });
  }
}

template <class T>
void sum_rows(const T* rows, int64_t count, int64_t stride, int64_t width, Output to) {
  fold_rows<SumFold>(rows, count, stride, width, to);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
