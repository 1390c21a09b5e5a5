// fmt formatters for Tensor, Shape, DType and Device: fmt::print("{}\n", tensor).
#pragma once

#include <weft/core/format.h>
