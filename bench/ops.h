// One op at a time. peers/torch_ops.py has the twins.
#pragma once

#include <weft/core/shape.h>

#include <vector>

#include "workloads.h"

namespace weft::bench {

/// Each op's name, and again with "+grad" if it has a gradient: that times forward and backward.
std::vector<std::string> op_names();

/// On matrices whose sizes are multiples of 8, and which are "packed", "transposed" or "sliced".
Workload op_workload(const std::string& name, const Shape& shape, const std::string& layout,
                     DType dtype);

}  // namespace weft::bench
