// Copies of a run of elements from one dtype to another.
#if defined(WEFT_CONVERT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CONVERT_INL
#undef WEFT_CONVERT_INL
#else
#define WEFT_CONVERT_INL
#endif

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class S>
constexpr bool is_computed_as_float = std::is_same_v<S, float> || std::is_class_v<S>;

/// Most values fit in 32 bits, to which every instruction set converts whole vectors.
template <class To>
HWY_NOINLINE void truncate_run(const float* HWY_RESTRICT from, To* HWY_RESTRICT to, int64_t count) {
  constexpr int64_t block = 256;
  for (int64_t begin = 0; begin < count; begin += block) {
    const int64_t end = std::min(begin + block, count);
    int misfits = 0;
    for (int64_t i = begin; i < end; ++i) misfits += std::abs(from[i]) < 0x1p31F ? 0 : 1;
    if (misfits == 0) {
      for (int64_t i = begin; i < end; ++i) to[i] = static_cast<std::int32_t>(from[i]);
    } else {
      for (int64_t i = begin; i < end; ++i) to[i] = converted<To>(from[i]);
    }
  }
}

template <class From, class To>
HWY_INLINE void convert_run(const From* HWY_RESTRICT from, int64_t from_step, To* HWY_RESTRICT to,
                            int64_t to_step, int64_t count) {
  if constexpr (std::is_same_v<From, bool>) {  // compilers vectorise bytes, but not bools
    convert_run(reinterpret_cast<const std::uint8_t*>(from), from_step, to, to_step, count);
  } else if (from_step == 0 && to_step == 1) {
    std::fill_n(to, count, converted<To>(*from));
  } else if (std::is_same_v<From, To> && from_step == -1 && to_step == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = converted<To>(from[-i]);
  } else if (from_step != 1 || to_step != 1) {
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = converted<To>(from[i * from_step]);
  } else if constexpr (is_computed_as_float<From> && is_computed_as_float<To>) {
    for_lanes<float>(count, [&](auto lanes) WEFT_INLINED { lanes.store(to, lanes.load(from)); });
  } else if constexpr (std::is_same_v<From, float> && std::is_integral_v<To> && sizeof(To) >= 4) {
    truncate_run(from, to, count);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = converted<To>(from[i]);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
