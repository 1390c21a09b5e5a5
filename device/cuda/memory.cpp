#include <weft/core/cuda_hooks.h>
#include <weft/device/cuda/gpu.h>
#include <weft/device/cuda/memory_checker.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

namespace weft::cuda {
namespace {

/// Pinned host buffers, from which a copy needs no help from the host.
class Staging {
 public:
  static constexpr std::size_t buffer_size = std::size_t{128} << 10;

  /// At most `buffer_size` bytes.
  void upload(void* to, const void* from, std::size_t size, cudaStream_t stream) {
    const std::scoped_lock lock(mutex_);
    const Buffer& buffer = next_free();
    std::memcpy(buffer.bytes, from, size);
    WEFT_CUDA(cudaMemcpyAsync, to, buffer.bytes, size, cudaMemcpyHostToDevice, stream);
    WEFT_CUDA(cudaEventRecord, buffer.sent, stream);
  }

 private:
  struct Buffer {
    void* bytes;
    cudaEvent_t sent;
  };

  /// The host waits only once it is this many uploads ahead of the GPU.
  static constexpr std::size_t most_buffers = 256;

  const Buffer& next_free() {
    const bool is_sent = !buffers_.empty() && cudaEventQuery(buffers_.front().sent) == cudaSuccess;
    Buffer buffer{};
    if (is_sent || buffers_.size() == most_buffers) {
      if (!is_sent) WEFT_CUDA(cudaEventSynchronize, buffers_.front().sent);
      buffer = buffers_.front();
      buffers_.pop_front();
    } else {
      WEFT_CUDA(cudaHostAlloc, &buffer.bytes, buffer_size, cudaHostAllocDefault);
      WEFT_CUDA(cudaEventCreateWithFlags, &buffer.sent, cudaEventDisableTiming);
    }
    return buffers_.emplace_back(buffer);
  }

  std::mutex mutex_;
  std::deque<Buffer> buffers_;  // the longest in use first
};

class GpuMemory final : public DeviceMemory {
 public:
  explicit GpuMemory(int index) : gpu_(Gpu::at(index)) {}

  std::byte* allocate(std::size_t size) override {
    const OnDevice on(gpu_.index());
    const AllowSetUp allow;
    void* chunk = nullptr;
    const cudaError_t status = cudaMalloc(&chunk, size);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, "cudaMalloc");
    return static_cast<std::byte*>(chunk);
  }

  // This may run after CUDA has shut down, so its status is of no use.
  void release(std::byte* chunk, std::size_t /*size*/) noexcept override { cudaFree(chunk); }

  void upload(void* to, const void* from, std::size_t size) override {
    gpu_.check_not_capturing("a copy from the host");
    const OnDevice on(gpu_.index());
    for (std::size_t at = 0; at < size; at += Staging::buffer_size) {
      staging_.upload(static_cast<std::byte*>(to) + at, static_cast<const std::byte*>(from) + at,
                      std::min(Staging::buffer_size, size - at), gpu_.stream());
    }
  }

  void download(void* to, const void* from, std::size_t size) override {
    gpu_.check_not_capturing("reading a tensor on the host");
    const OnDevice on(gpu_.index());
    if (size > 0) WEFT_CUDA(cudaMemcpyAsync, to, from, size, cudaMemcpyDeviceToHost, gpu_.stream());
    synchronize(Device::cuda(gpu_.index()));
  }

  void mark(std::byte* start, std::size_t size, bool in_use, int stream) noexcept override {
    if (weft_mark_device_memory != nullptr)
      weft_mark_device_memory(start, size, in_use, gpu_.queue(stream));
  }

 private:
  Gpu& gpu_;
  Staging staging_;
};

}  // namespace

DeviceMemory& memory(int index) {
  static std::mutex mutex;
  static auto* all = new std::map<int, GpuMemory>;  // never destroyed: tensors may outlive it
  const std::scoped_lock lock(mutex);
  return all->try_emplace(index, index).first->second;
}

}  // namespace weft::cuda
