#include <cuda.h>
#include <weft/core/check.h>
#include <weft/core/cuda_hooks.h>
#include <weft/device/cuda/runtime.h>

namespace weft::cuda {
namespace {

/// To a thread with none the runtime names device 0, and "restoring" that would make a context of
/// hundreds of MB there. Only the driver tells the difference.
bool thread_has_context() {
  static const auto get_current = [] {
    void* function = nullptr;
    WEFT_CUDA(cudaGetDriverEntryPointByVersion, "cuCtxGetCurrent", &function, 12000,
              cudaEnableDefault, nullptr);
    return reinterpret_cast<decltype(&cuCtxGetCurrent)>(function);
  }();
  CUcontext context = nullptr;
  return get_current(&context) == CUDA_SUCCESS && context != nullptr;
}

}  // namespace

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that the caller's own checks do not meet it again
  fail("CUDA: {} failed: {}", call, cudaGetErrorString(status));
}

OnDevice::OnDevice(int index) : index_(index), callers_(index) {
  if (!thread_has_context()) {
    WEFT_CUDA(cudaSetDevice, index_);
    return;
  }
  WEFT_CUDA(cudaGetDevice, &callers_);
  if (callers_ != index_) WEFT_CUDA(cudaSetDevice, index_);
}

OnDevice::~OnDevice() {
  if (callers_ != index_) cudaSetDevice(callers_);
}

const Census& census() {
  static const Census found = []() -> Census {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess) return {count, fmt::format("CUDA counts {} here", count)};
    cudaGetLastError();
    if (status != cudaErrorInsufficientDriver) return {0, cudaGetErrorString(status)};
    return {0, fmt::format("there is no NVIDIA driver for CUDA {}", CUDART_VERSION / 1000)};
  }();
  return found;
}

}  // namespace weft::cuda
