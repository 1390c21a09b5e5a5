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
HWY_INLINE Vec<T> load_vector(const T* from) {
  return hn::LoadU(hn::ScalableTag<T>(), from);
}

template <class T>
HWY_INLINE void store_vector(T* to, Vec<T> value) {
  hn::StoreU(value.raw, hn::ScalableTag<T>(), to);
}

HWY_INLINE Floats load_vector(const BFloat16* from) {
  const hn::Rebind<std::uint16_t, Floats::Tag> narrow;
  const hn::Rebind<std::uint32_t, Floats::Tag> wide;
  const auto bits = hn::PromoteTo(wide, hn::LoadU(narrow, &from->bits));
  return hn::BitCast(Floats::Tag(), hn::ShiftLeft<16>(bits));
}

// Highway 1.0's own demotion truncates.
HWY_INLINE void store_vector(BFloat16* to, Floats value) {
  const hn::Rebind<std::uint16_t, Floats::Tag> narrow;
  const hn::Rebind<std::uint32_t, Floats::Tag> wide;
  const Floats with_plain_nan = select(is_nan(value), Floats(NAN), value);
  const auto bits = hn::BitCast(wide, with_plain_nan.raw);
  const auto half_step =
      hn::Add(hn::Set(wide, 0x7FFF), hn::And(hn::ShiftRight<16>(bits), hn::Set(wide, 1)));
  const auto rounded = hn::ShiftRight<16>(hn::Add(bits, half_step));
  hn::StoreU(hn::TruncateTo(narrow, rounded), narrow, &to->bits);
}

// Without F16C, Highway 1.0's emulation knows no infinity or NaN.
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
HWY_INLINE Floats load_vector(const Half* from) {
  const hn::Rebind<hwy::float16_t, Floats::Tag> narrow;
  return hn::PromoteTo(Floats::Tag(),
                       hn::LoadU(narrow, reinterpret_cast<const hwy::float16_t*>(from)));
}

HWY_INLINE void store_vector(Half* to, Floats value) {
  const hn::Rebind<hwy::float16_t, Floats::Tag> narrow;
  hn::StoreU(hn::DemoteTo(narrow, value.raw), narrow, reinterpret_cast<hwy::float16_t*>(to));
}
#else
HWY_INLINE Floats load_vector(const Half* from) {
  float values[Floats::lanes];
  for (std::int64_t i = 0; i < Floats::lanes; ++i) values[i] = from[i];
  return load_vector(values);
}

HWY_INLINE void store_vector(Half* to, Floats value) {
  float values[Floats::lanes];
  store_vector(values, value);
  for (std::int64_t i = 0; i < Floats::lanes; ++i) to[i] = Half(values[i]);
}
#endif

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
