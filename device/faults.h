// Bad input that only a kernel can see. The CPU throws at once. A GPU keeps the first such fault,
// updates no parameter while it has one, and throws when the host next waits for it.
#pragma once

#include <weft/core/shape.h>

namespace weft {

struct Fault {
  enum class Kind : std::uint8_t { None, Label, Index, AxisIndex, KeyLength, Coordinate, Unmet };

  Kind kind = Kind::None;
  const char* op = nullptr;  ///< for Unmet, the whole message
  int64_t place = 0, value = 0, limit = 0;
  Shape coordinate{}, shape{};
};

[[noreturn]] void throw_fault(const Fault& fault);

}  // namespace weft
