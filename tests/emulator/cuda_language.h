// What nvcc gives every .cu file. With this included first, a C++ compiler builds the very same
// kernels and launch code for the emulator.
#pragma once

#include <cuda_runtime_api.h>

#include <bit>
#include <cstdint>
#include <functional>
#include <tuple>

#undef __launch_bounds__
#undef __shared__
#undef __grid_constant__
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __launch_bounds__(threads, blocks)
#define __shared__  // one block runs at a time, and keeps nothing there past a cluster's barrier
#define __grid_constant__

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

void __syncthreads(int line = __builtin_LINE());
inline void __cluster_barrier_arrive() {}
void __cluster_barrier_wait();
void* __cluster_map_shared_rank(const void* address, unsigned block);
void cudaGridDependencySynchronize();
inline void cudaTriggerProgrammaticLaunchCompletion() {}
inline void __threadfence() {}
inline void __stwb(uint4* address, uint4 value) { *address = value; }

namespace emulator {

/// The kernel fails once its threads have ended.
void break_rule(const char* rule);
std::uint64_t exchange_in_warp(unsigned mask, std::uint64_t value, int lane_xor);
cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel,
                   std::function<void()> thread);

}  // namespace emulator

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lane_xor) {
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  return std::bit_cast<T>(
      static_cast<Bits>(emulator::exchange_in_warp(mask, std::bit_cast<Bits>(value), lane_xor)));
}
inline void __syncwarp() { emulator::exchange_in_warp(~0U, 0, 0); }
// NOLINTEND(bugprone-reserved-identifier)

inline int atomicCAS(int* address, int expected, int value) {
  const int before = *address;
  if (before == expected) *address = value;
  return before;
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments&&... arguments) {
  static_assert((sizeof(Parameters) + ... + 0) <= 4096,
                "a kernel's parameters are limited to 4 KB");
  return emulator::launch(
      *config, reinterpret_cast<const void*>(kernel),
      [kernel, copies = std::tuple<Parameters...>(arguments...)] { std::apply(kernel, copies); });
}
