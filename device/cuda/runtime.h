// Small helpers round CUDA's runtime. Nothing that a .cu file includes may reach fmt.
#pragma once

#include <cuda_runtime_api.h>

/// Throws an Error that names the call, unless it succeeds.
#define WEFT_CUDA(function, ...) ::weft::cuda::check(function(__VA_ARGS__), #function)

namespace weft::cuda {

void check(cudaError_t status, const char* call);

/// Makes a device CUDA's current one for a while, and then puts the caller's back, if it had one.
class OnDevice {
 public:
  explicit OnDevice(int index);
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice();

 private:
  int index_, callers_;
};

/// Lets this thread allocate and set libraries up while it captures. CUDA forbids that by default
/// because a replay would not repeat it, which for memory and plans that last is what we want.
class AllowSetUp {
 public:
  AllowSetUp() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  AllowSetUp(const AllowSetUp&) = delete;
  AllowSetUp& operator=(const AllowSetUp&) = delete;
  ~AllowSetUp() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace weft::cuda
