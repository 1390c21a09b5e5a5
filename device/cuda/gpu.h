#pragma once

#include <weft/core/device_queues.h>
#include <weft/core/memory_pool.h>
#include <weft/core/stream.h>
#include <weft/device/cuda/runtime.h>
#include <weft/device/faults.h>

#include <array>
#include <atomic>
#include <mutex>

namespace weft::cuda {

/// In device memory. The first kernel thread to claim it fills it in.
struct FaultRecord {
  int claimed;
  Fault fault;
};

/// One GPU's streams, and what its kernels share. Made at first use, and never destroyed.
class Gpu final : public DeviceQueues {
 public:
  static Gpu& at(int index);
  /// The one that this thread's kernels go to.
  static Gpu& active();
  void activate();

  int index() const { return device_.index; }
  /// Such as 90.
  int architecture() const { return architecture_; }
  /// The same for what its kernels, any of which will tell, were compiled for. That may be older.
  int code_architecture(const void* kernel);
  /// The most dynamic shared memory that a block may have, in bytes.
  int shared_limit() const { return shared_limit_; }
  FaultRecord* faults() const { return faults_; }
  /// The stream with this index.
  cudaStream_t queue(int stream);
  /// Where this thread's work goes now: its current stream, or the capture.
  cudaStream_t stream();
  MemoryPool& scratch_pool();
  /// Throws while this thread is capturing. `what` is what cannot be recorded.
  void check_not_capturing(const char* what) const;

  void order(int earlier, int later) override;
  void finish(int stream) override;
  void synchronize(int stream) override;
  void* native_handle(int stream) override;
  std::function<void()> record(const std::function<void()>& work) override;
  void record_branches(const std::vector<std::function<void()>>& branches) override;

 private:
  explicit Gpu(int index);

  Device device_;
  int architecture_ = 0, shared_limit_ = 0;
  std::atomic<int> code_architecture_ = 0;
  FaultRecord* faults_ = nullptr;
  MemoryPool* scratch_ = nullptr;
  std::once_flag scratch_made_;
  std::mutex mutex_;
  std::array<cudaStream_t, Stream::count> streams_{};
};

/// Uninitialised device memory for the kernels that are queued while it lives.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count) : block_(Gpu::active().scratch_pool(), count * sizeof(T)) {}

  T* data() const { return reinterpret_cast<T*>(block_.data()); }

 private:
  MemoryPool::Block block_;
};

}  // namespace weft::cuda
