#pragma once

#include <weft/device/backend.h>

namespace weft::cuda {

/// The same tables serve every GPU. This thread's next kernels go to the one with this index.
const Backend& backend(int index);

// Each family's table, defined beside its kernels.
WEFT_KERNEL_FAMILIES(WEFT_DECLARE_FAMILY)

}  // namespace weft::cuda
