#include <weft/core/capture.h>
#include <weft/core/check.h>
#include <weft/core/cuda_hooks.h>
#include <weft/device/cuda/gpu.h>

#include <map>
#include <span>

namespace weft::cuda {
namespace {

constexpr int oldest_architecture = 75;
/// Left for the kernels' static shared memory.
constexpr int static_shared_bytes = 1024;

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

thread_local Gpu* active_gpu = nullptr;
thread_local cudaStream_t capture_stream = nullptr;
/// For the branches after the first, which stays on the capture's own stream.
thread_local std::span<const Owned<cudaStream_t>> branch_streams;

int attribute(cudaDeviceAttr which, int index) {
  int value = 0;
  WEFT_CUDA(cudaDeviceGetAttribute, &value, which, index);
  return value;
}

/// It neither waits for the legacy default stream nor holds that up.
cudaStream_t new_stream(int index) {
  const OnDevice on(index);
  cudaStream_t stream = nullptr;
  WEFT_CUDA(cudaStreamCreateWithFlags, &stream, cudaStreamNonBlocking);
  return stream;
}

/// A capture must be joined and ended, whatever its work throws.
std::exception_ptr failure_of(const std::function<void()>& work) {
  try {
    work();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

void follow(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event = nullptr;
  WEFT_CUDA(cudaEventCreateWithFlags, &event, cudaEventDisableTiming);
  const Owned<cudaEvent_t> owned(event, cudaEventDestroy);  // a wait outlives its event
  WEFT_CUDA(cudaEventRecord, event, earlier);
  WEFT_CUDA(cudaStreamWaitEvent, later, event, 0);
}

}  // namespace

Gpu::Gpu(int index)
    : device_(Device::cuda(index)),
      architecture_(10 * attribute(cudaDevAttrComputeCapabilityMajor, index) +
                    attribute(cudaDevAttrComputeCapabilityMinor, index)),
      shared_limit_(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, index) -
                    static_shared_bytes) {
  WEFT_CHECK(architecture_ >= oldest_architecture,
             "device {} is not available: it is sm_{}, and Weft needs sm_{} or later", device_,
             architecture_, oldest_architecture);
  const OnDevice on(index);
  void* record = nullptr;
  WEFT_CUDA(cudaMalloc, &record, sizeof(FaultRecord));
  faults_ = static_cast<FaultRecord*>(record);
  WEFT_CUDA(cudaMemsetAsync, faults_, 0, sizeof(FaultRecord), queue(0));
  WEFT_CUDA(cudaStreamSynchronize, queue(0));
}

Gpu& Gpu::at(int index) {
  if (active_gpu != nullptr && active_gpu->index() == index) return *active_gpu;
  static std::mutex mutex;
  static auto* all = new std::map<int, Gpu*>;
  const std::scoped_lock lock(mutex);
  Gpu*& gpu = (*all)[index];
  if (gpu == nullptr) gpu = new Gpu(index);
  return *gpu;
}

Gpu& Gpu::active() { return *active_gpu; }

void Gpu::activate() {
  WEFT_CHECK(Capture::active_id() == 0 || Capture::active(device_) != nullptr,
             "capture: work on {} cannot be recorded with another GPU's", device_);
  active_gpu = this;
}

int Gpu::code_architecture(const void* kernel) {
  if (code_architecture_ != 0) return code_architecture_;
  const OnDevice on(index());
  const AllowSetUp allow;
  cudaFuncAttributes attributes{};
  WEFT_CUDA(cudaFuncGetAttributes, &attributes, kernel);
  return code_architecture_ = attributes.ptxVersion;
}

cudaStream_t Gpu::queue(int stream) {
  const std::scoped_lock lock(mutex_);
  if (streams_[stream] == nullptr) streams_[stream] = new_stream(index());
  return streams_[stream];
}

cudaStream_t Gpu::stream() {
  return Capture::active(device_) != nullptr ? capture_stream
                                             : queue(Stream::current(device_).index());
}

void* Gpu::native_handle(int stream) {
  return Capture::active(device_) != nullptr ? capture_stream : queue(stream);
}

MemoryPool& Gpu::scratch_pool() {
  if (Capture* capture = Capture::active(device_)) return capture->pool();
  std::call_once(scratch_made_, [this] { scratch_ = new MemoryPool({.device = device_}); });
  return *scratch_;
}

void Gpu::check_not_capturing(const char* what) const {
  WEFT_CHECK(Capture::active(device_) == nullptr,
             "capture: {} cannot be recorded; do it outside the captured function", what);
}

void Gpu::order(int earlier, int later) {
  const OnDevice on(index());
  follow(queue(earlier), queue(later));
}

void Gpu::finish(int stream) {
  // For destructors. A failure lasts, and the next call reports it.
  std::unique_lock lock(mutex_);
  if (cudaStream_t made = streams_[stream]) {
    lock.unlock();
    const AllowSetUp allow;
    cudaStreamSynchronize(made);
  }
}

void Gpu::synchronize(int stream) {
  check_not_capturing("waiting for the GPU");
  const OnDevice on(index());
  FaultRecord record{};
  WEFT_CUDA(cudaMemcpyAsync, &record, faults_, sizeof record, cudaMemcpyDeviceToHost,
            queue(stream));
  WEFT_CUDA(cudaStreamSynchronize, queue(stream));
  if (record.fault.kind == Fault::Kind::None) return;
  WEFT_CUDA(cudaMemsetAsync, faults_, 0, sizeof record, queue(stream));
  WEFT_CUDA(cudaStreamSynchronize, queue(stream));
  throw_fault(record.fault);
}

std::function<void()> Gpu::record(const std::function<void()>& work) {
  // A stream of its own, since other threads may be using the current one.
  const OnDevice on(index());
  const auto made = [&] { return Owned<cudaStream_t>(new_stream(index()), cudaStreamDestroy); };
  const Owned<cudaStream_t> own = made();
  const std::array others{made(), made()};
  capture_stream = own.get();
  branch_streams = others;
  WEFT_CUDA(cudaStreamBeginCapture, own.get(), cudaStreamCaptureModeThreadLocal);
  const std::exception_ptr failure = failure_of(work);
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(own.get(), &graph);
  const Owned<cudaGraph_t> owned(graph, cudaGraphDestroy);
  if (failure) {
    cudaGetLastError();  // the failure may have spoilt the capture too
    std::rethrow_exception(failure);
  }
  check(status, "cudaStreamEndCapture");

  cudaGraphExec_t ready = nullptr;
  WEFT_CUDA(cudaGraphInstantiate, &ready, graph, 0);
  return [this, executable = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy)] {
    const OnDevice on_replay(index());
    WEFT_CUDA(cudaGraphLaunch, executable.get(), stream());
  };
}

void Gpu::record_branches(const std::vector<std::function<void()>>& branches) {
  const OnDevice on(index());
  cudaStream_t trunk = capture_stream;
  for (const auto& other : branch_streams) follow(trunk, other.get());
  const std::exception_ptr failure = failure_of([&] {
    for (std::size_t i = 0; i < branches.size(); ++i) {
      capture_stream = i == 0 ? trunk : branch_streams[(i - 1) % branch_streams.size()].get();
      branches[i]();
    }
  });
  capture_stream = trunk;
  for (const auto& other : branch_streams) follow(other.get(), trunk);
  if (failure) std::rethrow_exception(failure);
}

DeviceQueues& queues(int index) { return Gpu::at(index); }

}  // namespace weft::cuda
