// Vec: one SIMD register, with the arithmetic that the shared formulas are written in.
#if defined(WEFT_VEC_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_VEC_INL
#undef WEFT_VEC_INL
#else
#define WEFT_VEC_INL
#endif

#include <hwy/highway.h>
#include <weft/device/formulas/prelude.h>

#include <algorithm>

/// For a long function on vectors. Where each op is emulated by a loop, copies are slow to compile.
#undef WEFT_LONG
#if HWY_TARGET == HWY_EMU128
#define WEFT_LONG inline HWY_NOINLINE
#else
#define WEFT_LONG HWY_INLINE
#endif

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool is_avx512 = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

template <class T>
struct Vec {
  using Tag = hn::ScalableTag<T>;
  static constexpr std::int64_t lanes = hn::MaxLanes(Tag());

  HWY_INLINE Vec() : raw(hn::Zero(Tag())) {}
  HWY_INLINE Vec(hn::Vec<Tag> value) : raw(value) {}
  HWY_INLINE explicit Vec(double constant) : raw(hn::Set(Tag(), static_cast<T>(constant))) {}

  hn::Vec<Tag> raw;
};

template <class T>
using Mask = hn::Mask<hn::ScalableTag<T>>;

// clang-format off
template <class T> HWY_INLINE Vec<T> operator+(Vec<T> a, Vec<T> b) { return hn::Add(a.raw, b.raw); }
template <class T> HWY_INLINE Vec<T> operator-(Vec<T> a, Vec<T> b) { return hn::Sub(a.raw, b.raw); }
template <class T> HWY_INLINE Vec<T> operator*(Vec<T> a, Vec<T> b) { return hn::Mul(a.raw, b.raw); }
template <class T> HWY_INLINE Vec<T> operator/(Vec<T> a, Vec<T> b) { return hn::Div(a.raw, b.raw); }
template <class T> HWY_INLINE Vec<T> operator-(Vec<T> a) { return hn::Neg(a.raw); }
template <class T> HWY_INLINE Mask<T> operator<(Vec<T> a, Vec<T> b) { return hn::Lt(a.raw, b.raw); }
template <class T> HWY_INLINE Mask<T> operator>(Vec<T> a, Vec<T> b) { return hn::Gt(a.raw, b.raw); }
template <class T> HWY_INLINE Mask<T> operator==(Vec<T> a, Vec<T> b) { return hn::Eq(a.raw, b.raw); }
template <class T> HWY_INLINE Vec<T> sqrt(Vec<T> x) { return hn::Sqrt(x.raw); }
template <class T> HWY_INLINE Vec<T> abs(Vec<T> x) { return hn::Abs(x.raw); }
template <class T> HWY_INLINE Vec<T> floor(Vec<T> x) { return hn::Floor(x.raw); }
template <class T> HWY_INLINE Vec<T> ceil(Vec<T> x) { return hn::Ceil(x.raw); }
template <class T> HWY_INLINE Vec<T> rint(Vec<T> x) { return hn::Round(x.raw); }
/// Either one, if there is a NaN.
template <class T> HWY_INLINE Vec<T> max(Vec<T> a, Vec<T> b) { return hn::Max(a.raw, b.raw); }
template <class T> HWY_INLINE T first_lane(Vec<T> x) { return hn::GetLane(x.raw); }
// clang-format on

template <class T>
HWY_INLINE Vec<T> fma(Vec<T> a, Vec<T> b, Vec<T> c) {
  return hn::MulAdd(a.raw, b.raw, c.raw);
}

template <class T>
HWY_INLINE Vec<T> select(Mask<T> condition, Vec<T> a, Vec<T> b) {
  return hn::IfThenElse(condition, a.raw, b.raw);
}

template <class T>
HWY_INLINE Mask<T> is_nan(Vec<T> x) {
  if constexpr (std::is_integral_v<T>) {
    return x < x;  // NOLINT(misc-redundant-expression): true in no lane
  } else {
    return hn::IsNaN(x.raw);
  }
}

// Both give `b` for a tie or a NaN, which is what x86's instructions do.
constexpr bool has_x86_extremes = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

template <class T>
HWY_INLINE Vec<T> larger(Vec<T> a, Vec<T> b) {
  return has_x86_extremes ? Vec<T>(hn::Max(a.raw, b.raw)) : select(a > b, a, b);
}

template <class T>
HWY_INLINE Vec<T> smaller(Vec<T> a, Vec<T> b) {
  return has_x86_extremes ? Vec<T>(hn::Min(a.raw, b.raw)) : select(a < b, a, b);
}

/// For the mask of a comparison of Vec<T>.
template <class T>
HWY_INLINE bool all(Mask<T> condition) {
  return hn::AllTrue(hn::ScalableTag<T>(), condition);
}

/// In every lane.
template <class T>
HWY_INLINE Vec<T> sum_of_lanes(Vec<T> x) {
  return hn::SumOfLanes(hn::ScalableTag<T>(), x.raw);
}

/// In every lane.
template <class T>
HWY_INLINE Vec<T> max_of_lanes(Vec<T> x) {
#if HWY_TARGET == HWY_EMU128
  // Highway's starts from the least finite number there, which is more than -inf.
  return hn::Set(hn::ScalableTag<T>(), *std::max_element(x.raw.raw, x.raw.raw + Vec<T>::lanes));
#else
  return hn::MaxOfLanes(hn::ScalableTag<T>(), x.raw);
#endif
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
