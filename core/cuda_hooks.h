// What this layer needs of CUDA. Defined in device/cuda/, or in device/no_cuda.cpp.
#pragma once

#include <weft/core/device_memory.h>
#include <weft/core/device_queues.h>

namespace weft::cuda {

struct Census {
  int count;
  /// Why there are no more than that.
  std::string reason;
};

const Census& census();
DeviceMemory& memory(int index);
DeviceQueues& queues(int index);

}  // namespace weft::cuda
