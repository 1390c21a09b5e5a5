#pragma once

#include <string>
#include <string_view>

namespace weft {

inline constexpr std::string_view replacement_character = "\uFFFD";

/// The bytes in the UTF-8 character that begins with this one; 0 if none can.
constexpr std::size_t character_size(unsigned char first) {
  if (first < 0x80) return 1;
  if (first < 0xC2 || first > 0xF4) return 0;
  return first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
}

/// Takes all of `bytes` but a last character that may yet be finished. Each run of bytes that
/// began a character and broke off, and each stray byte, becomes U+FFFD.
std::string take_whole_characters(std::string& bytes);

}  // namespace weft
