#pragma once

#include <weft/device/backend.h>

namespace weft::cpu {

const Backend& backend();

// Each family's table for the active instruction set, defined beside its kernels.
WEFT_KERNEL_FAMILIES(WEFT_DECLARE_FAMILY)

}  // namespace weft::cpu
