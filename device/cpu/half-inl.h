// Whole vectors of f32 from and to the 16-bit types, rounded exactly as core/half.h rounds.
#if defined(WEFT_HALF_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_HALF_INL
#undef WEFT_HALF_INL
#else
#define WEFT_HALF_INL
#endif

#include <weft/core/half.h>
#include <weft/device/cpu/maths-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
  requires std::is_arithmetic_v<T>
HWY_INLINE Vec<T> load_vector(const T* from) {
  return hn::LoadU(hn::ScalableTag<T>(), from);
}

template <class T>
HWY_INLINE void store_vector(T* to, Vec<T> value) {
  hn::StoreU(value.raw, hn::ScalableTag<T>(), to);
}

/// The bits of as many 16-bit numbers as Floats has lanes.
using NarrowTag = hn::Rebind<std::uint16_t, Floats::Tag>;
using NarrowBits = hn::Vec<NarrowTag>;

HWY_INLINE Floats widened(BFloat16 /*type*/, NarrowBits bits) {
  const hn::Rebind<std::uint32_t, Floats::Tag> wide;
  return hn::BitCast(Floats::Tag(), hn::ShiftLeft<16>(hn::PromoteTo(wide, bits)));
}

// Highway 1.0's own demotion truncates.
WEFT_LONG NarrowBits narrowed(BFloat16 /*type*/, Floats value) {
  const hn::Rebind<std::uint32_t, Floats::Tag> wide;
  const Floats with_plain_nan = select(is_nan(value), Floats(NAN), value);
  const auto bits = hn::BitCast(wide, with_plain_nan.raw);
  const auto half_step =
      hn::Add(hn::Set(wide, 0x7FFF), hn::And(hn::ShiftRight<16>(bits), hn::Set(wide, 1)));
  return hn::TruncateTo(NarrowTag(), hn::ShiftRight<16>(hn::Add(bits, half_step)));
}

// Without F16C, Highway 1.0's emulation knows no infinity or NaN.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
using HalfTag = hn::Rebind<hwy::float16_t, Floats::Tag>;

HWY_INLINE Floats widened(Half /*type*/, NarrowBits bits) {
  return hn::PromoteTo(Floats::Tag(), hn::BitCast(HalfTag(), bits));
}

HWY_INLINE NarrowBits narrowed(Half /*type*/, Floats value) {
  return hn::BitCast(NarrowTag(), hn::DemoteTo(HalfTag(), value.raw));
}
#else
WEFT_LONG Floats widened(Half /*type*/, NarrowBits bits) {
  std::uint16_t halves[Floats::lanes];
  float values[Floats::lanes];
  hn::StoreU(bits, NarrowTag(), halves);
  for (std::int64_t i = 0; i < Floats::lanes; ++i) values[i] = std::bit_cast<Half>(halves[i]);
  return load_vector(values);
}

WEFT_LONG NarrowBits narrowed(Half /*type*/, Floats value) {
  std::uint16_t halves[Floats::lanes];
  float values[Floats::lanes];
  store_vector(values, value);
  for (std::int64_t i = 0; i < Floats::lanes; ++i) halves[i] = Half(values[i]).bits;
  return hn::LoadU(NarrowTag(), halves);
}
#endif

template <class S>
  requires std::is_class_v<S>
HWY_INLINE Floats load_vector(const S* from) {
  return widened(S(), hn::LoadU(NarrowTag(), &from->bits));
}

template <class S>
  requires std::is_class_v<S>
HWY_INLINE void store_vector(S* to, Floats value) {
  hn::StoreU(narrowed(S(), value), NarrowTag(), &to->bits);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
