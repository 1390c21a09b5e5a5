// Changing a tensor's elements. A leaf that requires a gradient may be changed only under NoGrad.
#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// Records no link, so the destination must need no gradient.
void fill(const Tensor& destination, double value);

/// Broadcasts and converts `source` as needed. The two may overlap. If either needs a gradient,
/// `destination` gets a new link, and its storage's other views can take no further part in the
/// graph: so to write to a slice and go on with the whole, use the second form.
void copy_into(const Tensor& destination, const Tensor& source);
/// Into the slice that starts at `begin` along an axis, and is as long as `source` is there.
void copy_into(const Tensor& destination, int axis, int64_t begin, const Tensor& source);

}  // namespace weft
