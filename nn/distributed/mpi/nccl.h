#pragma once

#include <weft/nn/distributed/transport.h>

namespace weft::mpi {

/// Queues an in-place sum on a stream of its own, beside the rest of backward. The first call sets
/// NCCL up through `transport`, for that tensor's GPU.
void start_nccl_sum(const Tensor& values, Transport& transport);

}  // namespace weft::mpi
