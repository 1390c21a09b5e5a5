#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace weft {

/// Where a tensor's elements live and its ops run.
struct Device {
  enum class Kind : std::uint8_t { Cpu, Cuda };

  Kind kind = Kind::Cpu;
  int index = 0;

  static constexpr Device cpu() { return {}; }
  static constexpr Device cuda(int index = 0) { return {Kind::Cuda, index}; }
  /// Reads "cpu", "cuda" or "cuda:N".
  static Device parse(std::string_view name);

  bool operator==(const Device&) const = default;
};

std::string to_string(Device device);

/// Throws unless this build can run on `device`.
void check_available(Device device);

}  // namespace weft
