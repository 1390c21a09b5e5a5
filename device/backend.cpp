#include <weft/device/backend.h>
#include <weft/device/cpu/backend.h>
#include <weft/device/cuda/backend.h>

namespace weft {

const Backend& backend(Device device) {
  check_available(device);
  return device == Device::cpu() ? cpu::backend() : cuda::backend(device.index);
}

}  // namespace weft
