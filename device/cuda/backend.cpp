#include <weft/device/cuda/backend.h>
#include <weft/device/cuda/gpu.h>

namespace weft::cuda {

LaidOutKernels laid_out_kernels() { return {}; }

const Backend& backend(int index) {
  static const Backend tables{WEFT_KERNEL_FAMILIES(WEFT_FETCH_FAMILY)};
  Gpu::at(index).activate();
  return tables;
}

}  // namespace weft::cuda
