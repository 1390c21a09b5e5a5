// The ways to add up products of words, each of which holds one number, two bf16 or four bytes.
#if defined(WEFT_MULTIPLY_ADD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_MULTIPLY_ADD_INL
#undef WEFT_MULTIPLY_ADD_INL
#else
#define WEFT_MULTIPLY_ADD_INL
#endif

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

inline constexpr bool has_32_registers = is_avx512 || !HWY_ARCH_X86;

template <class T>
struct Reals {
  using Word = T;
  static constexpr int64_t per_word = 1;
  /// How many rows of sums leave just enough registers for the factors.
  static constexpr int most_rows = 6;

  static HWY_INLINE Vec<Word> add(Vec<Word> sums, Vec<Word> x, Vec<Word> weights) {
    return fma(x, weights, sums);
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
/// Two bf16 in the place of an f32, and sums in f32. Only some chips with AVX-512 can do this.
struct BFloat16Pairs {
  using Word = float;
  static constexpr int64_t per_word = 2;

  static bool is_available() { return __builtin_cpu_supports("avx512bf16") != 0; }
  static HWY_INLINE Vec<Word> add(Vec<Word> sums, Vec<Word> x, Vec<Word> weights) {
    __m512 total = sums.raw.raw;
    asm("vdpbf16ps %2, %1, %0" : "+v"(total) : "v"(x.raw.raw), "v"(weights.raw.raw));
    return decltype(sums.raw){total};
  }
};
#endif

/// The bytes of x are from 0 to `most`, and those of the weights from -127 to 127.
struct Bytes {
  using Word = std::int32_t;
  static constexpr int most_rows = 5;
  /// x86 adds two products in 16 bits, which full bytes would overflow.
  static constexpr int most = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2 ? 127 : 255;

  // Highway 1.0 has no product of bytes.
  static HWY_INLINE Vec<Word> add(Vec<Word> sums, Vec<Word> x, Vec<Word> weights) {
    using Raw = decltype(sums.raw);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    const Raw quads{
        _mm512_madd_epi16(_mm512_maddubs_epi16(x.raw.raw, weights.raw.raw), _mm512_set1_epi16(1))};
#elif HWY_ARCH_X86 && HWY_TARGET == HWY_AVX2
    const Raw quads{
        _mm256_madd_epi16(_mm256_maddubs_epi16(x.raw.raw, weights.raw.raw), _mm256_set1_epi16(1))};
#else
    Raw quads = Vec<Word>().raw;
    for (int shift = 0; shift < 32; shift += 8) {
      const Raw unsigned_byte = hn::And(hn::ShiftRightSame(x.raw, shift), Vec<Word>(255).raw);
      const Raw signed_byte = hn::ShiftRight<24>(hn::ShiftLeftSame(weights.raw, 24 - shift));
      quads = hn::Add(quads, hn::Mul(unsigned_byte, signed_byte));
    }
#endif
    return hn::Add(sums.raw, quads);
  }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
/// The same in one instruction, which only some chips with AVX-512 have.
struct FusedBytes {
  using Word = std::int32_t;
  static constexpr int most_rows = 6;
  static constexpr int most = 255;

  static bool is_available() { return __builtin_cpu_supports("avx512vnni") != 0; }
  static HWY_INLINE Vec<Word> add(Vec<Word> sums, Vec<Word> x, Vec<Word> weights) {
    __m512i total = sums.raw.raw;
    asm("vpdpbusd %2, %1, %0" : "+v"(total) : "v"(x.raw.raw), "v"(weights.raw.raw));
    return decltype(sums.raw){total};
  }
};
#else
struct FusedBytes : Bytes {
  static bool is_available() { return false; }
};
#endif

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
