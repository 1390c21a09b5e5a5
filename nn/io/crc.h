// Not for users.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <string_view>

namespace weft {

/// The CRC-32 of some bytes that had `crc`, followed by these. That of no bytes is 0.
inline std::uint64_t extend_crc(std::uint64_t crc, std::string_view bytes) {
  if (bytes.empty()) return crc;  // zlib starts afresh at a null pointer
  return crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace weft
