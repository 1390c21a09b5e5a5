// The ops of a SlotCache, which sees to it that the places are in range. Not for public headers.
#pragma once

#include <weft/core/tensor.h>

namespace weft {

/// One query for each row of `q` [rows, ...], with no gradient. `k` and `v` are [slots, width], and
/// `places` [rows, keys] names the slots that a row sees, followed by -1 for any padding.
Tensor attend_to_slots(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& places,
                       int64_t heads);

/// Copies each row of `x` [rows, ...] to its own place in `slots` [slots, width].
void fill_slots(const Tensor& slots, const Tensor& places, const Tensor& x);

}  // namespace weft
