// Stands in for device/cuda/ in a build without it. With no GPU counted, only `census` is reached.
#include <weft/core/cuda_hooks.h>
#include <weft/device/cuda/backend.h>

#include <cstdlib>

namespace weft::cuda {

const Census& census() {
  static const Census none{0, "this build of Weft has no CUDA"};
  return none;
}

DeviceMemory& memory(int) { std::abort(); }
DeviceQueues& queues(int) { std::abort(); }
const Backend& backend(int) { std::abort(); }

}  // namespace weft::cuda
