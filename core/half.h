// The 16-bit floating types. They only store: arithmetic on them is done in f32.
#pragma once

#include <bit>
#include <cstdint>

namespace weft {

/// IEEE binary16. Conversion rounds to the nearest, ties to even.
struct Half {
  std::uint16_t bits;

  Half() = default;
  constexpr explicit Half(double value) : bits(narrowed(static_cast<float>(value))) {}

  constexpr operator float() const {
    const std::uint32_t size = bits & 0x7FFFU;
    float value = std::bit_cast<float>((size << 13) + exponent_gap);
    if (size >= 0x7C00) value = std::bit_cast<float>(size << 13 | 0x7F800000);
    if (size < 0x0400) value = static_cast<float>(size) * 0x1p-24F;
    return size == bits ? value : -value;
  }

 private:
  static constexpr std::uint32_t exponent_gap = (127U - 15) << 23;

  static constexpr std::uint16_t narrowed(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = all & 0x7FFFFFFF;
    const auto magnitude = std::bit_cast<float>(size);
    std::uint32_t result = (size - exponent_gap + 0xFFF + (size >> 13 & 1)) >> 13;
    // Beside 0.5, an f32's last place is worth 2^-24, so the addition does the rounding.
    if (magnitude < 0x1p-14F) result = std::bit_cast<std::uint32_t>(magnitude + 0.5F) & 0x7FF;
    if (magnitude >= 65520) result = 0x7C00;
    if (size > 0x7F800000) result = 0x7E00;
    return static_cast<std::uint16_t>(result | (all >> 16 & 0x8000));
  }
};

/// The upper half of an f32. Conversion rounds to the nearest, ties to even.
struct BFloat16 {
  std::uint16_t bits;

  BFloat16() = default;
  constexpr explicit BFloat16(double value) : bits(narrowed(static_cast<float>(value))) {}

  constexpr operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

 private:
  static constexpr std::uint16_t narrowed(float value) {
    const auto all = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (all & 0x7FFFFFFF) > 0x7F800000;
    return static_cast<std::uint16_t>(is_nan ? 0x7FC0 : (all + 0x7FFF + (all >> 16 & 1)) >> 16);
  }
};

}  // namespace weft
