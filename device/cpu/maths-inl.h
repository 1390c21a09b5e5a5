// The functions that the shared formulas use, on vectors.
#if defined(WEFT_MATHS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_MATHS_INL
#undef WEFT_MATHS_INL
#else
#define WEFT_MATHS_INL
#endif

#include <weft/device/cpu/vec-inl.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

using Floats = Vec<float>;
using Doubles = Vec<double>;
using Integers = Vec<int64_t>;

template <class T>
HWY_NOINLINE Vec<T> each_lane(Vec<T> a, Vec<T> b, T (*function)(T, T)) {
  T values[2][Vec<T>::lanes];
  hn::StoreU(a.raw, hn::ScalableTag<T>(), values[0]);
  hn::StoreU(b.raw, hn::ScalableTag<T>(), values[1]);
  for (int i = 0; i < Vec<T>::lanes; ++i) values[0][i] = function(values[0][i], values[1][i]);
  return hn::LoadU(hn::ScalableTag<T>(), values[0]);
}

template <class T>
HWY_NOINLINE Vec<T> each_lane(Vec<T> x, T (*function)(T)) {
  T values[Vec<T>::lanes];
  hn::StoreU(x.raw, hn::ScalableTag<T>(), values);
  for (T& value : values) value = function(value);
  return hn::LoadU(hn::ScalableTag<T>(), values);
}

template <class T>
HWY_INLINE Vec<T> exact_quotient(Vec<T> a, Vec<T> b) {
  return rint(a / b);
}

HWY_INLINE Integers exact_quotient(Integers a, Integers b) {
  return each_lane(a, b, safe_quotient);
}
HWY_INLINE Integers fmod(Integers a, Integers b) { return each_lane(a, b, safe_remainder); }
HWY_INLINE Integers pow(Integers a, Integers b) { return each_lane(a, b, whole_power); }
HWY_INLINE Integers floor(Integers x) { return x; }
HWY_INLINE Integers ceil(Integers x) { return x; }
HWY_INLINE Integers rint(Integers x) { return x; }

// f32 maths. Highway's own ignores NaN, infinities and range, so those are dealt with here.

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

WEFT_LONG Floats exp(Floats x) {
  const Floats half = exp_in_range<1>(x);  // 2^128 has no f32 form, though 0.9 times it has
  return select(x < Floats(-86.6), Floats(0),
                select(x > Floats(89), Floats(infinity), half + half));
}

WEFT_LONG Floats log(Floats x) {
  const Floats of_positive = select(x < Floats(infinity), Floats(hn::Log(Floats::Tag(), x.raw)), x);
  return select(x > Floats(0), of_positive, select(x == Floats(0), Floats(-infinity), Floats(NAN)));
}

WEFT_LONG Floats tanh(Floats x) {
  return select(abs(x) > Floats(0), Floats(hn::Tanh(Floats::Tag(), x.raw)), x);
}

/// Abramowitz and Stegun, formula 7.1.26: within 1.5e-7.
WEFT_LONG Floats erfc(Floats x) {
  const Floats t = Floats(1) / fma(abs(x), Floats(0.3275911), Floats(1));
  const Floats tail =
      t * polynomial(t, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429) *
      exp_nonpositive(-x * x);
  return select(x < Floats(0), Floats(2) - tail, tail);
}

WEFT_LONG Floats erf(Floats x) {
  // Near 0, where 1 - erfc would lose the digits, the Taylor series.
  const Floats series = Floats(2 * std::numbers::inv_sqrtpi) * x *
                        polynomial(x * x, 1, -1.0 / 3, 1.0 / 10, -1.0 / 42, 1.0 / 216, -1.0 / 1320,
                                   1.0 / 9360, -1.0 / 75600);
  return select(abs(x) < Floats(0.75), series, Floats(1) - erfc(x));
}

/// log(u) x / (u - 1) makes up for the rounding of u = 1 + x (Goldberg, 1991).
WEFT_LONG Floats log1p(Floats x) {
  const Floats u = Floats(1) + x;
  const Floats correction = select(u < Floats(infinity), x / (u - Floats(1)), Floats(1));
  return select(u == Floats(1), x, log(u) * correction);
}

/// Highway's range reduction loses digits further out.
HWY_INLINE bool are_small_angles(Floats x) { return all<float>(abs(x) < Floats(8192)); }

WEFT_LONG Floats sin(Floats x) {
  return are_small_angles(x) ? Floats(hn::Sin(Floats::Tag(), x.raw)) : each_lane(x, ::sinf);
}

WEFT_LONG Floats cos(Floats x) {
  return are_small_angles(x) ? Floats(hn::Cos(Floats::Tag(), x.raw)) : each_lane(x, ::cosf);
}

HWY_INLINE Floats tan(Floats x) { return sin(x) / cos(x); }

WEFT_LONG Floats fmod(Floats a, Floats b) {
  // With a fused multiply-add the remainder is exact, and the quotient at worst one too large.
  const Floats quotient = floor(abs(a / b));
  const Floats rest = fma(-quotient, abs(b), abs(a));
  if (!HWY_NATIVE_FMA ||
      !all<float>(quotient + abs(rest - rest) < Floats(0x1p22)))  // NOLINT: finds infinity
    return each_lane(a, b, ::fmodf);
  return hn::CopySign(select(rest < Floats(0), rest + abs(b), rest).raw, a.raw);
}

/// exp(b log a) for a normal, finite a > 0. The product needs more digits than f32 has, so it is
/// carried as a sum of two.
HWY_INLINE Floats pow_of_positive(Floats a, Floats b) {
  // a = 2^e m with m near 1, and log m = 2 atanh(s) for s = (m - 1) / (m + 1).
  const hn::ScalableTag<std::int32_t> whole;
  const auto bits = hn::BitCast(whole, a.raw);
  const auto exponent = hn::ShiftRight<23>(hn::Sub(bits, hn::Set(whole, 0x3F3504F3)));
  const Floats m = hn::BitCast(Floats::Tag(), hn::Sub(bits, hn::ShiftLeft<23>(exponent)));
  const Floats e = hn::ConvertTo(Floats::Tag(), exponent);
  const Floats f = m - Floats(1);
  const Floats share = Floats(1) / (m + Floats(1));
  const Floats s = f * share;
  const Floats s_low = share * fma(-s, f, fma(s, Floats(-2), f));
  constexpr double ln2_high = 0x1.62ep-1;
  const Floats head = fma(e, Floats(ln2_high), s + s);
  const Floats series = s * s * s * polynomial(s * s, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11);
  const Floats tail = fma(e, Floats(std::numbers::ln2 - ln2_high), s_low + s_low + series) +
                      (fma(e, Floats(ln2_high), -head) + (s + s));
  const Floats high = head + tail;
  const Floats product = b * high;
  const Floats low = fma(b, (head - high) + tail, fma(b, high, -product));
  return exp(product) * select(abs(product) < Floats(128), Floats(1) + low, Floats(1));
}

WEFT_LONG Floats pow(Floats a, Floats b) {
  // The C library's whole powers of whole numbers are exact.
  const auto are_whole = hn::And(hn::And(floor(a) == a, floor(b) == b), abs(a) > Floats(1));
  if (!HWY_NATIVE_FMA || !all<float>(hn::AndNot(are_whole, abs(a) + abs(b) < Floats(infinity))))
    return each_lane(a, b, ::powf);
  const Floats low_power =
      a * select(b > Floats(1), a, Floats(1)) * select(b > Floats(2), a, Floats(1));
  const auto is_low = hn::And(floor(b) == b, abs(b - Floats(2)) < Floats(2));
  if (all<float>(is_low)) return low_power;
  const Floats of_zero =
      select(b > Floats(0), Floats(0), select(b < Floats(0), Floats(infinity), Floats(1)));
  const Floats size = select(a == Floats(0), of_zero, pow_of_positive(abs(a), b));
  const Floats half = b * Floats(0.5);
  const Floats of_whole = select(floor(half) == half, size, Floats(hn::CopySign(size.raw, a.raw)));
  return select(is_low, low_power,
                select(floor(b) == b, of_whole, select(a < Floats(0), Floats(NAN), size)));
}

// f64 maths is the C library's, a lane at a time: it is there to be trusted, not to be fast.

HWY_INLINE Doubles exp(Doubles x) { return each_lane<double>(x, ::exp); }
HWY_INLINE Doubles log(Doubles x) { return each_lane<double>(x, ::log); }
HWY_INLINE Doubles log1p(Doubles x) { return each_lane<double>(x, ::log1p); }
HWY_INLINE Doubles sin(Doubles x) { return each_lane<double>(x, ::sin); }
HWY_INLINE Doubles cos(Doubles x) { return each_lane<double>(x, ::cos); }
HWY_INLINE Doubles tan(Doubles x) { return each_lane<double>(x, ::tan); }
HWY_INLINE Doubles tanh(Doubles x) { return each_lane<double>(x, ::tanh); }
HWY_INLINE Doubles erf(Doubles x) { return each_lane<double>(x, ::erf); }
HWY_INLINE Doubles erfc(Doubles x) { return each_lane<double>(x, ::erfc); }
HWY_INLINE Doubles exp_nonpositive(Doubles x) { return exp(x); }
HWY_INLINE Doubles pow(Doubles a, Doubles b) { return each_lane<double>(a, b, ::pow); }
HWY_INLINE Doubles fmod(Doubles a, Doubles b) { return each_lane<double>(a, b, ::fmod); }

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
