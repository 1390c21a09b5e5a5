// Changing a tensor's elements. These record no link, so a tensor that needs a gradient may take
// part only under NoGrad.
#pragma once

#include <weft/core/tensor.h>

namespace weft {

void fill(const Tensor& destination, double value);
/// Broadcasts and converts `source` as needed. The two may overlap.
void copy_into(const Tensor& destination, const Tensor& source);

}  // namespace weft
