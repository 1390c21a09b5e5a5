// Sharing a tensor's memory with another library, through DLPack. Neither side sees the other's
// graph, nor notices when the other writes.
#pragma once

#include <weft/core/tensor.h>

struct DLManagedTensor;

namespace weft {

/// The receiver calls its deleter. On a GPU, this waits until the elements are there.
DLManagedTensor* to_dlpack(const Tensor& x);
/// Takes it over, unless this throws. On a GPU its elements must be ready for the current stream.
Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace weft
