// What a file of CUDA kernels starts from. Kernels keep to the CUDA C++ that the tests' emulator
// knows, and are launched through `launch` alone: that lets the tests run them with no GPU.
#pragma once

#include <weft/core/error.h>
#include <weft/core/rounding.h>
#include <weft/device/cuda/backend.h>
#include <weft/device/cuda/gpu.h>
#include <weft/device/cuda/packs.h>
#include <weft/device/formulas/scalar.h>

#include <algorithm>
#include <bit>

/// No block has more threads, which leaves each of them 128 registers.
#define WEFT_GLOBAL __global__ __launch_bounds__(::weft::cuda::most_threads, 1)

/// For a kernel on long rows: 64 registers, so that one block loads while another computes. In f64
/// that would be too few.
#define WEFT_GLOBAL_IN_PAIRS(T) \
  __global__ __launch_bounds__(::weft::cuda::most_threads, sizeof(T) == 4 ? 2 : 1)

/// The table entry for a function template, whose parameter is the type that stores the dtype.
#define WEFT_BY_STORAGE(function) \
  by_dtype<function<float>, function<double>, function<Half>, function<BFloat16>>

/// The same, where the parameter is the type that the dtype is computed in.
#define WEFT_BY_COMPUTE(function) \
  by_dtype<function<float>, function<double>, function<float>, function<float>>

/// The same, for a compute dtype or i64.
#define WEFT_BY_NUMBER(function) by_number<function<float>, function<double>, function<int64_t>>

namespace weft::cuda {

using namespace scalar;

template <auto ForF32, auto ForF64, auto ForF16, auto ForBF16, class Args>
void by_dtype(const Args& args) {
  if (args.dtype == DType::F16) return ForF16(args);
  if (args.dtype == DType::BF16) return ForBF16(args);
  args.dtype == DType::F64 ? ForF64(args) : ForF32(args);
}

template <auto ForF32, auto ForF64, auto ForI64, class Args>
void by_number(const Args& args) {
  if (args.dtype == DType::I64) return ForI64(args);
  args.dtype == DType::F64 ? ForF64(args) : ForF32(args);
}

constexpr int warp_size = 32;
constexpr int most_threads = 512;
constexpr int usual_threads = 256;

/// The power of two from `least` to `most` that is nearest above `wanted`.
inline int power_of_two(int64_t wanted, int least, int most) {
  return static_cast<int>(std::bit_ceil<std::uint64_t>(std::clamp<int64_t>(wanted, least, most)));
}

struct Grid {
  int64_t blocks;
  dim3 threads;
  int64_t shared_bytes = 0;
  int layers = 1;  ///< gridDim.y
  /// Whether the blocks with one x run together, and can read each other's shared memory.
  bool clustered = false;
};

/// Every kernel calls this first. From sm_90 it is launched while the one before it still runs,
/// which hides the time that a launch takes.
WEFT_DEVICE void await_earlier_kernels() {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <class Unused = void>
WEFT_GLOBAL void any_kernel() {}

/// Such as 90: what the active GPU's kernels were compiled for. It may be older than the GPU.
inline int code_architecture() {
  return Gpu::active().code_architecture(reinterpret_cast<const void*>(any_kernel<>));
}

/// A thread for each of `count` items, numbered by `thread_index`, and a few to spare.
inline Grid thread_each(int64_t count) {
  const int threads = power_of_two(count, warp_size, usual_threads);
  return {ceil_div(count, threads), dim3(threads)};
}

__device__ inline int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

/// Queues a kernel on the active GPU; nothing if the grid is empty.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, const Arguments&... arguments) {
  if (grid.blocks == 0) return;
  if (grid.blocks > INT32_MAX) throw Error("a tensor has too many rows for a CUDA kernel");
  Gpu& gpu = Gpu::active();
  const OnDevice on(gpu.index());
  if (constexpr int without_asking = 47 << 10; grid.shared_bytes > without_asking) {
    WEFT_CUDA(cudaFuncSetAttribute, reinterpret_cast<const void*>(kernel),
              cudaFuncAttributeMaxDynamicSharedMemorySize, gpu.shared_limit());
  }
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(grid.blocks, grid.layers);
  config.blockDim = grid.threads;
  config.dynamicSmemBytes = grid.shared_bytes;
  config.stream = gpu.stream();
  cudaLaunchAttribute attributes[2]{};
  attributes[0].id = cudaLaunchAttributeProgrammaticStreamSerialization;
  attributes[0].val.programmaticStreamSerializationAllowed = 1;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {1, config.gridDim.y, 1};
  config.attrs = attributes;
  config.numAttrs = grid.clustered ? 2 : code_architecture() >= 90 ? 1 : 0;
  WEFT_CUDA(cudaLaunchKernelEx, &config, kernel, arguments...);
}

/// As the tensor cores' loads need it aligned.
struct alignas(32) SharedUnit {
  std::byte bytes[32];
};
extern __shared__ SharedUnit dynamic_shared[];

/// The block's `Grid::shared_bytes`.
template <class T>
__device__ T* shared_as() {
  return reinterpret_cast<T*>(dynamic_shared);
}

/// Each aligned group of `lanes` lanes, a power of two, gets what its values combine to.
template <class Value, class Combine>
WEFT_DEVICE Value across_lanes(int lanes, Value value, const Combine& combine) {
#pragma unroll
  for (int distance = warp_size / 2; distance > 0; distance /= 2) {
    if (distance < lanes) value = combine(value, __shfl_xor_sync(~0U, value, distance));
  }
  return value;
}

/// The same for the blocks of a cluster, whose threads each agree on their value. `slot` is in
/// dynamic shared memory.
template <class Value, class Combine>
WEFT_DEVICE Value across_cluster([[maybe_unused]] Value* slot, Value value,
                                 const Combine& combine) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
  const auto meet = [] {
    __cluster_barrier_arrive();
    __cluster_barrier_wait();
  };
  if (threadIdx.x == 0) *slot = value;
  meet();
  value = *static_cast<Value*>(__cluster_map_shared_rank(slot, threadIdx.x & (gridDim.y - 1)));
  meet();
#endif
  return across_lanes(static_cast<int>(gridDim.y), value, combine);
}

__device__ inline void report(FaultRecord* record, Fault fault) {
  if (atomicCAS(&record->claimed, 0, 1) != 0) return;
  const Fault::Kind kind = fault.kind;
  fault.kind = Fault::Kind::None;
  record->fault = fault;
  __threadfence();  // the host may be reading through another stream: the kind says that all is
                    // there
  record->fault.kind = kind;
}

}  // namespace weft::cuda
