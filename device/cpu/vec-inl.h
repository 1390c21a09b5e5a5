// Vec: one SIMD register, with the vocabulary that the shared formulas are written in.
#if defined(WEFT_VEC_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_VEC_INL
#undef WEFT_VEC_INL
#else
#define WEFT_VEC_INL
#endif

#include <hwy/highway.h>
#include <weft/device/formulas/prelude.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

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

/// In every lane.
template <class T>
HWY_INLINE Vec<T> sum_of_lanes(Vec<T> x) {
  return hn::SumOfLanes(hn::ScalableTag<T>(), x.raw);
}

/// In every lane.
template <class T>
HWY_INLINE Vec<T> max_of_lanes(Vec<T> x) {
  return hn::MaxOfLanes(hn::ScalableTag<T>(), x.raw);
}

// f32 maths. Highway's own ignores NaN, infinities and range, so those are dealt with here.

using Floats = Vec<float>;

/// The polynomial with these coefficients, the constant one first.
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, double constant, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Floats(constant);
  } else {
    return fma(polynomial(x, rest...), x, Floats(constant));
  }
}

/// exp(x) / 2^Halvings, for results that are normal numbers.
template <int Halvings>
HWY_INLINE Floats exp_in_range(Floats x) {
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer and leaves it, with the exponent's bias,
  // in the low bits, from where a shift makes 2^n of it.
  const Floats rounder(0x1.8p23 + 127 - Halvings);
  const Floats biased = fma(x, Floats(std::numbers::log2e), rounder);
  const Floats n = biased - rounder;
  constexpr double ln2_high = 0x1.62ep-1;  // few enough bits for n times it to be exact
  const Floats r = fma(n, Floats(ln2_high - std::numbers::ln2), fma(n, Floats(-ln2_high), x));
  const auto bits = hn::BitCast(hn::ScalableTag<std::uint32_t>(), biased.raw);
  const Floats power = hn::BitCast(Floats::Tag(), hn::ShiftLeft<23>(bits));
  // A minimax fit on |r| <= ln(2) / 2, good to 1.1e-7.
  return power *
         polynomial(r, 1, 0.999999705, 0.499991461, 0.166676401, 0.0418983906, 0.00829022953);
}

/// All that softmax needs, and cheaper than exp.
HWY_INLINE Floats exp_nonpositive(Floats x) {
  return hn::IfThenZeroElse(x < Floats(-87.33), exp_in_range<0>(x).raw);
}

HWY_INLINE Floats exp(Floats x) {
  const Floats half = exp_in_range<1>(x);  // 2^128 has no f32 form, though 0.9 times it has
  return select(x < Floats(-86.6), Floats(0),
                select(x > Floats(89), Floats(infinity), half + half));
}

HWY_INLINE Floats log(Floats x) {
  const Floats of_positive = select(x < Floats(infinity), Floats(hn::Log(Floats::Tag(), x.raw)), x);
  return select(x > Floats(0), of_positive, select(x == Floats(0), Floats(-infinity), Floats(NAN)));
}

HWY_INLINE Floats tanh(Floats x) {
  return select(abs(x) > Floats(0), Floats(hn::Tanh(Floats::Tag(), x.raw)), x);
}

/// Abramowitz and Stegun, formula 7.1.26: within 1.5e-7.
HWY_INLINE Floats erfc(Floats x) {
  const Floats t = Floats(1) / fma(abs(x), Floats(0.3275911), Floats(1));
  const Floats tail =
      t * polynomial(t, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429) *
      exp_nonpositive(-x * x);
  return select(x < Floats(0), Floats(2) - tail, tail);
}

// f64 maths is the C library's, a lane at a time: it is there to be trusted, not to be fast.

using Doubles = Vec<double>;

HWY_INLINE Doubles each_lane(Doubles x, double (*function)(double)) {
  double values[Doubles::lanes];
  hn::StoreU(x.raw, Doubles::Tag(), values);
  for (double& value : values) value = function(value);
  return hn::LoadU(Doubles::Tag(), values);
}

HWY_INLINE Doubles exp(Doubles x) { return each_lane(x, ::exp); }
HWY_INLINE Doubles exp_nonpositive(Doubles x) { return exp(x); }
HWY_INLINE Doubles log(Doubles x) { return each_lane(x, ::log); }
HWY_INLINE Doubles tanh(Doubles x) { return each_lane(x, ::tanh); }
HWY_INLINE Doubles erfc(Doubles x) { return each_lane(x, ::erfc); }

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
