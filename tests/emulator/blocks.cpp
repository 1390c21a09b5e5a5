// Runs a kernel: one block after another, with a fiber for each thread. A warp, and a cluster's
// block, goes as far as it can before the next one starts, which is the order in which a missing
// barrier shows.
#include "emulator/cuda_language.h"
// The order matters.
#include <sanitizer/asan_interface.h>
#include <weft/device/cuda/kernel.h>

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "emulator/emulator.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

weft::cuda::SharedUnit weft::cuda::dynamic_shared[emulator::shared_limit / sizeof(SharedUnit)];

namespace emulator {

bool reversed = [] {
  const char* order = std::getenv("WEFT_EMULATOR_ORDER");
  return order != nullptr && std::string_view(order) == "reversed";
}();

namespace {

namespace context = boost::context;
using weft::cuda::dynamic_shared, weft::cuda::most_threads, weft::cuda::warp_size;

struct Thread {
  enum State : std::uint8_t { Ready, AtShuffle, AtBarrier, AtClusterBarrier, Done };

  State state = Done;
  int line = 0;
  bool has_awaited_earlier_kernels = false;
  uint3 index{};
  std::uint64_t offered = 0;
  std::vector<std::tuple<void*, const void*, std::size_t>> copies{};  // not yet waited for
  context::fiber fiber{}, scheduler{};
};

/// One of a cluster. Its shared memory is kept here while another runs.
struct Block {
  std::span<Thread> threads;
  std::vector<std::byte> shared;
  bool has_ended = false;
};

const std::function<void()>* kernel = nullptr;
std::vector<Block> cluster;
Thread* running = nullptr;
std::uint64_t shuffled[warp_size];
const char* broken_rule = nullptr;

/// Their fibers serve kernel after kernel, and never end.
std::vector<Thread>& all_threads() {
  static auto* threads = new std::vector<Thread>(std::size_t{most_threads} * largest_cluster);
  return *threads;
}

void pause(Thread::State state) {
  Thread& self = *running;
  self.state = state;
  self.scheduler = std::move(self.scheduler).resume();
}

void resume(Thread& thread) {
  if (!thread.fiber) {
    thread.fiber = context::fiber(std::allocator_arg, context::protected_fixedsize_stack(256 << 10),
                                  [&thread](context::fiber&& scheduler) -> context::fiber {
                                    thread.scheduler = std::move(scheduler);
                                    for (;; pause(Thread::Done)) (*kernel)();
                                  });
  }
  running = &thread;
  threadIdx = thread.index;
  thread.fiber = std::move(thread.fiber).resume();
}

unsigned in_order(unsigned i, unsigned count) { return reversed ? count - 1 - i : i; }

/// Until each lane is at a barrier or done.
void run_warp(std::span<Thread> lanes) {
  for (;;) {
    std::size_t at_shuffle = 0;
    for (unsigned i = 0; i < lanes.size(); ++i) {
      Thread& lane = lanes[in_order(i, lanes.size())];
      if (lane.state == Thread::Ready || lane.state == Thread::AtShuffle) resume(lane);
      at_shuffle += lane.state == Thread::AtShuffle ? 1 : 0;
    }
    if (at_shuffle == 0) return;
    if (at_shuffle != warp_size) broken_rule = "only part of a warp came to a shuffle";
    for (std::size_t i = 0; i < lanes.size(); ++i) shuffled[i] = lanes[i].offered;
  }
}

/// Until each thread is at a cluster's barrier or done. After a broken rule the threads are still
/// let through, so that they all end.
void run_block(std::span<Thread> threads) {
  const auto warps = static_cast<unsigned>((threads.size() + warp_size - 1) / warp_size);
  for (std::size_t waiting = 1; waiting > 0;) {
    for (unsigned i = 0; i < warps; ++i) {
      const std::size_t first = std::size_t{in_order(i, warps)} * warp_size;
      run_warp(threads.subspan(first, std::min<std::size_t>(warp_size, threads.size() - first)));
    }
    waiting = 0;
    for (Thread& thread : threads) {
      if (thread.state != Thread::AtBarrier) continue;
      if (thread.line != threads[0].line)
        broken_rule = "a block's threads came to different barriers";
      thread.state = Thread::Ready;
      ++waiting;
    }
    if (waiting > 0 && waiting < threads.size())
      broken_rule = "only part of a block came to a barrier";
  }
}

const cudaLaunchAttributeValue* attribute_of(const cudaLaunchConfig_t& config,
                                             cudaLaunchAttributeID id) {
  const std::span all(config.attrs, config.numAttrs);
  const auto found = std::ranges::find(all, id, &cudaLaunchAttribute::id);
  return found != all.end() ? &found->val : nullptr;
}

/// `first` is the index of its first block.
void run_cluster(std::span<Thread> threads, uint3 first, bool starts_early) {
  for (Thread& thread : threads) {
    thread.state = Thread::Ready;
    thread.has_awaited_earlier_kernels = !starts_early;
  }
  for (Block& block : cluster) {
    std::ranges::fill(block.shared, std::byte{0xFF});  // NaN in every type
    block.has_ended = false;
  }
  auto* shared = reinterpret_cast<std::byte*>(dynamic_shared);
  for (std::size_t waiting = 1; waiting > 0;) {
    for (unsigned i = 0; i < cluster.size(); ++i) {
      const unsigned rank = in_order(i, cluster.size());
      Block& block = cluster[rank];
      blockIdx = {first.x, first.y + rank, 0};
      std::ranges::copy(block.shared, shared);
      run_block(block.threads);
      block.has_ended = block.threads[0].state == Thread::Done;
      if (!block.has_ended) std::copy_n(shared, block.shared.size(), block.shared.begin());
    }
    waiting = 0;
    for (Thread& thread : threads) {
      if (thread.state != Thread::AtClusterBarrier) continue;
      thread.state = Thread::Ready;
      ++waiting;
    }
    if (waiting > 0 && waiting < threads.size())
      broken_rule = "only part of a cluster came to a barrier";
  }
  if (!std::ranges::all_of(threads, &Thread::has_awaited_earlier_kernels))
    broken_rule = "a kernel that starts early did not wait for the one before it";
  for (Thread& thread : threads) {
    if (!thread.copies.empty()) broken_rule = "a thread ended with asynchronous copies under way";
    thread.copies.clear();
  }
}

}  // namespace

void break_rule(const char* rule) { broken_rule = rule; }

std::uint64_t exchange_in_warp(unsigned mask, std::uint64_t value, int lane_xor) {
  if (mask != ~0U) broken_rule = "the emulator shuffles whole warps only";
  const auto lane = (threadIdx.y * blockDim.x + threadIdx.x) % warp_size;
  running->offered = value;
  pause(Thread::AtShuffle);
  return shuffled[lane ^ lane_xor];
}

unsigned cluster_size(const cudaLaunchConfig_t& config) {
  const auto* given = attribute_of(config, cudaLaunchAttributeClusterDimension);
  return given != nullptr ? given->clusterDim.y : 1;
}

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  kernel = &thread;
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  const std::size_t per_block = std::size_t{blockDim.x} * blockDim.y;
  const unsigned together = cluster_size(config);
  const std::span threads(all_threads().data(), together * per_block);
  for (unsigned i = 0; i < threads.size(); ++i)
    threads[i].index = {i % blockDim.x, i / blockDim.x % blockDim.y, 0};
  cluster.clear();
  for (unsigned i = 0; i < together; ++i) {
    cluster.push_back({threads.subspan(i * per_block, per_block),
                       std::vector<std::byte>(config.dynamicSmemBytes)});
  }
  ASAN_POISON_MEMORY_REGION(dynamic_shared, shared_limit);
  ASAN_UNPOISON_MEMORY_REGION(dynamic_shared, config.dynamicSmemBytes);

  const bool starts_early =
      attribute_of(config, cudaLaunchAttributeProgrammaticStreamSerialization) != nullptr;
  const unsigned clusters = gridDim.x * gridDim.y / together;
  for (unsigned i = 0; i < clusters; ++i) {
    const unsigned index = in_order(i, clusters);
    run_cluster(threads, {index % gridDim.x, index / gridDim.x * together, 0}, starts_early);
  }
  if (broken_rule != nullptr) throw Violation(std::exchange(broken_rule, nullptr));
}

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier)
void __pipeline_memcpy_async(void* to, const void* from, std::size_t size) {
  if ((reinterpret_cast<std::uintptr_t>(to) | reinterpret_cast<std::uintptr_t>(from)) % size != 0)
    emulator::break_rule("an asynchronous copy is not aligned");
  emulator::running->copies.emplace_back(to, from, size);
}

void __pipeline_wait_prior(std::size_t groups_left) {
  if (groups_left != 0) emulator::break_rule("the emulator waits for all copies at once");
  for (const auto& [to, from, size] : emulator::running->copies) std::memcpy(to, from, size);
  emulator::running->copies.clear();
}

void cudaGridDependencySynchronize() { emulator::running->has_awaited_earlier_kernels = true; }

void __cluster_barrier_wait() { emulator::pause(emulator::Thread::AtClusterBarrier); }

void* __cluster_map_shared_rank(const void* address, unsigned block) {
  emulator::Block& other = emulator::cluster.at(block);
  if (other.has_ended) emulator::break_rule("a block read the shared memory of one that had ended");
  return &other.shared.at(static_cast<const std::byte*>(address) -
                          reinterpret_cast<const std::byte*>(weft::cuda::dynamic_shared));
}

void __syncthreads(int line) {
  emulator::running->line = line;
  emulator::pause(emulator::Thread::AtBarrier);
}
// NOLINTEND(bugprone-reserved-identifier)
