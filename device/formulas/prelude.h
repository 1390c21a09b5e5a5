// The headers and constants that the formulas rely on, since they can include nothing themselves.
#pragma once

#include <Random123/threefry.h>
#include <weft/device/kernels/elementwise.h>
#include <weft/device/loss_rules.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

namespace weft {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace weft
