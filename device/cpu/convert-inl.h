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

template <class From, class To>
HWY_INLINE void convert_run(const From* HWY_RESTRICT from, int64_t from_step, To* HWY_RESTRICT to,
                            int64_t to_step, int64_t count) {
  if constexpr (std::is_same_v<From, bool>) {  // compilers vectorise bytes, but not bools
    convert_run(reinterpret_cast<const std::uint8_t*>(from), from_step, to, to_step, count);
  } else if (from_step == 0 && to_step == 1) {
    std::fill_n(to, count, converted<To>(*from));
  } else if (from_step != 1 || to_step != 1) {
    for (int64_t i = 0; i < count; ++i) to[i * to_step] = converted<To>(from[i * from_step]);
  } else if constexpr (is_computed_as_float<From> && is_computed_as_float<To>) {
    for_lanes<float>(count, [&](auto lanes) WEFT_INLINED { lanes.store(to, lanes.load(from)); });
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = converted<To>(from[i]);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
