#include <weft/device/backend.h>
#include <weft/device/cpu/backend.h>

namespace weft {

const Backend& backend(Device device) {
  check_available(device);
  return cpu::backend();
}

}  // namespace weft
