#pragma once

#include <weft/core/tensor.h>

#include <string>
#include <vector>

namespace weft {

/// An SVG picture of `weights` [rows, columns], with values from 0 to 1. Any other value is red.
std::string heat_map_svg(const Tensor& weights, const std::vector<std::string>& row_labels,
                         const std::vector<std::string>& column_labels);

}  // namespace weft
