#include <weft/device/cpu/backend.h>
#include <weft/device/cpu/isa.h>

namespace weft::cpu {

const Backend& backend() {
  static const Backend tables = [] {
    active_isa();  // settles which instruction set the tables are taken from
    return Backend{WEFT_KERNEL_FAMILIES(WEFT_FETCH_FAMILY)};
  }();
  return tables;
}

}  // namespace weft::cpu
