#include <weft/device/cpu/backend.h>
namespace weft::cpu {

const Backend& backend() {
  static const Backend tables = [] {
    dispatch_to_active_isa();
    return Backend{WEFT_KERNEL_FAMILIES(WEFT_FETCH_FAMILY)};
  }();
  return tables;
}

}  // namespace weft::cpu
