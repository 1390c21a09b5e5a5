#include <weft/nn/data/utf8.h>

#include <algorithm>

namespace weft {
namespace {

/// Rules out overlong forms, surrogates, and numbers past U+10FFFF too.
bool can_follow(std::string_view begun, unsigned char byte) {
  if (byte < 0x80 || byte > 0xBF) return false;
  if (begun == "\xE0") return byte >= 0xA0;
  if (begun == "\xED") return byte < 0xA0;
  if (begun == "\xF0") return byte >= 0x90;
  if (begun == "\xF4") return byte < 0x90;
  return true;
}

}  // namespace

std::string take_whole_characters(std::string& bytes) {
  std::string text;
  std::string_view rest = bytes;
  while (!rest.empty()) {
    const std::size_t size = character_size(rest[0]);
    std::size_t good = 1;
    while (good < std::min(size, rest.size()) && can_follow(rest.substr(0, good), rest[good]))
      ++good;
    if (good < size && good == rest.size()) break;
    text += good == size ? rest.substr(0, size) : replacement_character;
    rest.remove_prefix(good);
  }
  bytes.erase(0, bytes.size() - rest.size());
  return text;
}

}  // namespace weft
