#pragma once

#include <weft/device/backend.h>

namespace weft::cpu {

const Backend& backend();

/// Makes Highway's next dispatches go to `active_isa()`. Anyone who asks Highway 1.0 for its
/// supported targets undoes that.
void dispatch_to_active_isa();

// Each family's table for the active instruction set, defined beside its kernels.
WEFT_KERNEL_FAMILIES(WEFT_DECLARE_FAMILY)

}  // namespace weft::cpu
