// The double of CUDA's runtime: devices, memory, streams, events and graphs.
#include <cuda.h>
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <weft/device/cuda/memory_checker.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "emulator/emulator.h"

using Work = std::function<void()>;

using Nodes = std::set<std::size_t>;

struct CUgraph_st {
  struct Node {
    Work work;
    Nodes after;
  };

  int device;
  std::vector<Node> nodes{};
  bool invalidated = false;
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

struct CUstream_st {
  int device;
  std::deque<Work> pending{};
  std::uint64_t done = 0;
  std::shared_ptr<CUgraph_st> capture{};
  Nodes last_captured{};

  std::uint64_t queued() const { return done + pending.size(); }
};

/// The point in a stream at which it was last recorded.
struct CUevent_st {
  int device;
  cudaStream_t stream = nullptr;
  std::uint64_t place = 0;
  std::shared_ptr<CUgraph_st> capture{};
  Nodes last_captured{};
};

namespace emulator {
namespace {

constexpr int device_count = 2;
/// A real queue fills up too.
constexpr std::size_t most_pending = 20000;

struct Allocation {
  std::size_t size;
  int device;
};

struct Machine {
  std::recursive_mutex mutex;
  std::map<const std::byte*, Allocation> allocations;
  std::map<const std::byte*, std::vector<std::byte>> pinned;
  std::set<cudaStream_t> streams;
  std::map<std::pair<int, const void*>, int> shared_allowed;
  std::map<std::string, int64_t> counts;
  std::string kernel_failure;
};

Machine& machine() {
  static auto* only = new Machine;  // never destroyed: tensors may outlive it
  return *only;
}

thread_local int current_device = 0;
thread_local bool has_context = false;
thread_local char violation[256];
thread_local cudaStream_t capturing = nullptr;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

void protect(int device, int access) {
  for (const auto& [start, allocation] : machine().allocations) {
    if (allocation.device == device)
      mprotect(const_cast<std::byte*>(start), allocation.size, access);
  }
}

void run_until(cudaStream_t stream, std::uint64_t place) {
  while (stream->done < place) {
    const Work work = std::move(stream->pending.front());
    stream->pending.pop_front();
    ++stream->done;
    try {
      work();
    } catch (const Violation& broken) {
      machine().kernel_failure = broken.what();
    }
  }
}

void catch_up(cudaStream_t stream, std::uint64_t place) {
  if (stream->done >= place) return;
  protect(stream->device, PROT_READ | PROT_WRITE);
  run_until(stream, place);
  protect(stream->device, PROT_NONE);
}

void host_waits_for(cudaStream_t stream, std::uint64_t place) {
  ++count("host wait");
  catch_up(stream, place);
  if (!machine().kernel_failure.empty())
    throw Violation(std::exchange(machine().kernel_failure, {}));
}

void require_stream(cudaStream_t stream) {
  require(machine().streams.contains(stream), "this is the default stream, or no stream");
}

/// A call that conflicts with a capture also spoils it.
void require_not_captured(cudaStream_t stream) {
  require_stream(stream);
  if (stream->capture) stream->capture->invalidated = true;
  require(!stream->capture, "this call is not permitted on a stream that is being captured");
}

bool is_pinned(const void* address) {
  const auto* start = static_cast<const std::byte*>(address);
  const auto after = machine().pinned.upper_bound(start);
  return after != machine().pinned.begin() &&
         start < std::prev(after)->first + std::prev(after)->second.size();
}

/// In the orders in which memory that branches share shows. They take turns, a node at a time; or,
/// reversed, each node is put off until a later one needs it.
void run_graph(const CUgraph_st& graph) {
  std::vector<int> depths;
  std::set<std::pair<int, std::size_t>> turns;
  for (const auto& [work, after] : graph.nodes) {
    int depth = 0;
    for (const std::size_t earlier : after) depth = std::max(depth, depths[earlier] + 1);
    turns.insert({reversed ? -static_cast<int>(depths.size()) : depth, depths.size()});
    depths.push_back(depth);
  }
  std::vector<bool> done(graph.nodes.size());
  const auto is_ready = [&](const auto& turn) {
    return std::ranges::all_of(graph.nodes[turn.second].after,
                               [&](std::size_t i) { return done[i]; });
  };
  while (!turns.empty()) {
    const std::size_t next = turns.extract(std::ranges::find_if(turns, is_ready)).value().second;
    graph.nodes[next].work();
    done[next] = true;
  }
}

cudaError_t call(const char* name, const Work& body) {
  return checked_call(name, body) ? cudaSuccess : cudaErrorInvalidValue;
}

}  // namespace

bool refuse_epilogues = false, refuse_attention = false, refuse_attention_backward = false;

int64_t& count(const std::string& event) { return machine().counts[event]; }

bool checked_call(const char* name, const Work& body) {
  const std::scoped_lock lock(machine().mutex);
  ++count(name);
  try {
    body();
    return true;
  } catch (const Violation& broken) {
    std::snprintf(violation, sizeof violation, "%s", broken.what());
    return false;
  }
}

const char* last_violation() { return violation; }

void enqueue(cudaStream_t stream, Work work) {
  require_stream(stream);
  require(has_context && stream->device == current_device,
          "the stream is not the current device's");
  if (stream->capture) {
    auto& nodes = stream->capture->nodes;
    return nodes.push_back({std::move(work), std::exchange(stream->last_captured, {nodes.size()})});
  }
  stream->pending.push_back(std::move(work));
  if (stream->pending.size() > most_pending) catch_up(stream, stream->queued());
}

void require_device_memory(const void* address, std::size_t size) {
  const auto* start = static_cast<const std::byte*>(address);
  const auto after = machine().allocations.upper_bound(start);
  require(after != machine().allocations.begin(), "this is not device memory");
  const auto& [base, allocation] = *std::prev(after);
  require(start + size <= base + allocation.size && allocation.device == current_device,
          "this is not the current device's memory");
}

void require_set_up_allowed() {
  if (capturing != nullptr && capture_mode != cudaStreamCaptureModeRelaxed)
    require_not_captured(capturing);
}

cudaError_t launch(const cudaLaunchConfig_t& config, const void* kernel, Work thread) {
  return call("launch", [&] {
    const dim3 grid = config.gridDim;
    const dim3 block = config.blockDim;
    require(grid.x >= 1 && grid.x <= INT32_MAX && grid.y >= 1 && grid.y <= 65535 && grid.z == 1,
            "bad grid size");
    require(block.x * block.y >= 1 && block.x * block.y <= 512 && block.z == 1,
            "a block is empty, or beyond our launch bounds");
    constexpr int without_asking = 48 << 10;
    require(static_cast<int>(config.dynamicSmemBytes) <=
                std::max(without_asking, machine().shared_allowed[{current_device, kernel}]),
            "a kernel has more shared memory than it asked for");
    require(config.numAttrs == 0 || current_device == 0, "early starts and clusters need sm_90");
    require(cluster_size(config) <= largest_cluster && grid.y % cluster_size(config) == 0,
            "bad cluster size");
    enqueue(config.stream,
            [config, thread = std::move(thread),
             attributes = std::vector(config.attrs, config.attrs + config.numAttrs)]() mutable {
              cudaLaunchConfig_t kept = config;
              kept.attrs = attributes.data();
              run_grid(kept, thread);
            });
  });
}

}  // namespace emulator

using namespace emulator;

/// In stream order, so that AddressSanitizer sees a kernel go past its own tensor.
void weft_mark_device_memory([[maybe_unused]] void* start, [[maybe_unused]] std::size_t size,
                             [[maybe_unused]] bool in_use, [[maybe_unused]] cudaStream_t stream) {
#ifdef WEFT_SANITIZE
  const std::scoped_lock lock(machine().mutex);
  stream->pending.emplace_back(
      [=] { (in_use ? __asan_unpoison_memory_region : __asan_poison_memory_region)(start, size); });
#endif
}

const char* cudaGetErrorString(cudaError_t) { return last_violation(); }
cudaError_t cudaGetLastError() { return cudaSuccess; }

cudaError_t cudaGetDeviceCount(int* count) {
  *count = device_count;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return call(__func__, [&] {
    require(device >= 0 && device < device_count, "no such device");
    current_device = device;
    has_context = true;
    ++count("context on " + std::to_string(device));
  });
}

cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                             unsigned long long, cudaDriverEntryPointQueryResult*) {
  return call(__func__, [&] {
    require(std::string_view(name) == "cuCtxGetCurrent",
            "the emulator has no such driver function");
    *function = reinterpret_cast<void*>(+[](CUcontext* context) {
      *context = has_context ? reinterpret_cast<CUcontext>(&current_device) : nullptr;
      return CUDA_SUCCESS;
    });
  });
}

/// The first device is an sm_90 and the second an sm_75.
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return call(__func__, [&] {
    *value = std::map<cudaDeviceAttr, int>{{cudaDevAttrComputeCapabilityMajor, device == 0 ? 9 : 7},
                                           {cudaDevAttrComputeCapabilityMinor, device == 0 ? 0 : 5},
                                           {cudaDevAttrMaxSharedMemoryPerBlockOptin, shared_limit}}
                 .at(attribute);
  });
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  attributes->ptxVersion = current_device == 0 ? 90 : 75;
  return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  return call(__func__, [&] {
    require(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value <= shared_limit,
            "too much shared memory");
    machine().shared_allowed[{current_device, kernel}] = value;
  });
}

cudaError_t cudaMalloc(void** start, std::size_t size) {
  bool fits = true;
  const cudaError_t status = call(__func__, [&] {
    require_set_up_allowed();
    std::size_t total = size;
    for (const auto& [address, allocation] : machine().allocations) total += allocation.size;
    fits = total <= memory_size;
    if (!fits) return;
    *start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(*start, size, MADV_HUGEPAGE);  // which makes protecting it quick
    std::memset(*start, 0xFF, size);
    mprotect(*start, size, PROT_NONE);
    if (size > (1 << 20)) ASAN_POISON_MEMORY_REGION(*start, size);  // a pool's chunk
    machine().allocations[static_cast<std::byte*>(*start)] = {size, current_device};
  });
  return fits ? status : cudaErrorMemoryAllocation;
}

/// It waits for nothing, so work that is still queued on the memory crashes.
cudaError_t cudaFree(void* start) {
  return call(__func__, [&] {
    require_set_up_allowed();
    const auto allocation = machine().allocations.extract(static_cast<std::byte*>(start));
    require(!allocation.empty(), "this was not allocated");
    ASAN_UNPOISON_MEMORY_REGION(start, allocation.mapped().size);
    munmap(start, allocation.mapped().size);
  });
}

cudaError_t cudaHostAlloc(void** start, std::size_t size, unsigned) {
  return call(__func__, [&] {
    require_set_up_allowed();
    std::vector<std::byte> bytes(size);
    *start = bytes.data();
    machine().pinned[static_cast<std::byte*>(*start)] = std::move(bytes);
  });
}

/// Pinned memory is read or written when the copy's turn comes. With any other, the host waits.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t size, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call(__func__, [&] {
    const bool uploads = kind == cudaMemcpyHostToDevice;
    require(uploads || kind == cudaMemcpyDeviceToHost,
            "the emulator copies only to and from the host");
    require_device_memory(uploads ? to : from, size);
    const bool pinned = is_pinned(uploads ? from : to);
    if (!pinned) require_not_captured(stream);
    enqueue(stream, [=] { std::memcpy(to, from, size); });
    if (!pinned) host_waits_for(stream, stream->queued());
  });
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t size, cudaStream_t stream) {
  return call(__func__, [&] {
    require_device_memory(to, size);
    enqueue(stream, [=] { std::memset(to, value, size); });
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call(__func__, [&] {
    require(flags == cudaStreamNonBlocking, "a blocking stream would wait for the default one");
    machine().streams.insert(*stream = new CUstream_st{current_device});
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&] {
    require_not_captured(stream);
    catch_up(stream, stream->queued());
    machine().streams.erase(stream);
    delete stream;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call(__func__, [&] {
    require_not_captured(stream);
    require_set_up_allowed();
    host_waits_for(stream, stream->queued());
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st{current_device};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&] {
    require_stream(stream);
    require(event->device == stream->device, "the event and the stream are on different devices");
    *event = {event->device, stream, stream->queued(), stream->capture, stream->last_captured};
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  bool done = false;
  const cudaError_t status = call(__func__, [&] {
    require_set_up_allowed();
    done = event->stream == nullptr || event->stream->done >= event->place;
  });
  return status == cudaSuccess && !done ? cudaErrorNotReady : status;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call(__func__, [&] {
    require_set_up_allowed();
    if (event->stream != nullptr) host_waits_for(event->stream, event->place);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return call(__func__, [&] {
    if (event->capture) {
      require(!stream->capture || stream->capture == event->capture, "captures cannot be joined");
      stream->capture = event->capture;
      return stream->last_captured.insert(event->last_captured.begin(), event->last_captured.end());
    }
    require_not_captured(stream);  // it would depend on work outside the graph
    if (event->stream != nullptr)
      enqueue(stream, [point = *event] { run_until(point.stream, point.place); });
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  std::swap(*mode, capture_mode);
  return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call(__func__, [&] {
    require_not_captured(stream);
    require(mode == cudaStreamCaptureModeThreadLocal, "a capture must leave other threads alone");
    stream->capture = std::make_shared<CUgraph_st>(CUgraph_st{stream->device});
    capturing = stream;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return call(__func__, [&] {
    require(std::exchange(capturing, nullptr) == stream,
            "this thread is not capturing that stream");
    const std::shared_ptr<CUgraph_st> captured = stream->capture;
    Nodes joined = stream->last_captured;
    for (const auto& node : captured->nodes) joined.insert(node.after.begin(), node.after.end());
    for (cudaStream_t each : machine().streams) {
      if (each->capture != captured) continue;
      each->capture = nullptr;
      each->last_captured = {};
    }
    require(joined.size() == captured->nodes.size(), "a branch of the capture was not joined");
    require(!captured->invalidated, "the capture was spoilt by an earlier call");
    *graph = new CUgraph_st(*captured);
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  return call(__func__,
              [&] { *executable = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)}; });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  delete executable;
  return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return call(__func__, [&] {
    require_not_captured(stream);
    require(executable->graph->device == stream->device, "the graph is another device's");
    enqueue(stream, [graph = executable->graph] { run_graph(*graph); });
  });
}
