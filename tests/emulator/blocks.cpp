// Runs a kernel: one block after another, with a fiber for each thread. A warp goes as far as it
// can before the next one starts, which is the order in which a missing barrier shows.
#include "emulator/cuda_language.h"
// The order matters.
#include <sanitizer/asan_interface.h>
#include <weft/device/cuda/kernel.h>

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
constexpr int warp_size = 32;

struct Thread {
  enum State : std::uint8_t { Ready, AtShuffle, AtBarrier, Done };

  State state = Done;
  int line = 0;
  uint3 index{};
  std::uint64_t offered = 0;
  std::vector<std::tuple<void*, const void*, std::size_t>> copies{};  // not yet waited for
  context::fiber fiber{}, scheduler{};
};

const std::function<void()>* kernel = nullptr;
Thread* running = nullptr;
std::uint64_t shuffled[warp_size];
const char* broken_rule = nullptr;

/// Their fibers serve kernel after kernel, and never end.
std::vector<Thread>& all_threads() {
  static auto* threads = new std::vector<Thread>(1024);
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

/// After a broken rule the threads are still let through, so that they all end.
void run_block(std::span<Thread> threads) {
  const auto warps = static_cast<unsigned>((threads.size() + warp_size - 1) / warp_size);
  for (Thread& thread : threads) thread.state = Thread::Ready;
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

}  // namespace

void break_rule(const char* rule) { broken_rule = rule; }

std::uint64_t exchange_in_warp(unsigned mask, std::uint64_t value, int lane_xor) {
  if (mask != ~0U) broken_rule = "the emulator shuffles whole warps only";
  const auto lane = (running - all_threads().data()) % warp_size;
  running->offered = value;
  pause(Thread::AtShuffle);
  return shuffled[lane ^ lane_xor];
}

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  kernel = &thread;
  gridDim = config.gridDim;
  blockDim = config.blockDim;
  const std::span threads(all_threads().data(), std::size_t{blockDim.x} * blockDim.y);
  for (unsigned i = 0; i < threads.size(); ++i)
    threads[i].index = {i % blockDim.x, i / blockDim.x, 0};
  ASAN_POISON_MEMORY_REGION(weft::cuda::dynamic_shared, shared_limit);
  ASAN_UNPOISON_MEMORY_REGION(weft::cuda::dynamic_shared, config.dynamicSmemBytes);

  const unsigned blocks = gridDim.x * gridDim.y;
  for (unsigned i = 0; i < blocks; ++i) {
    blockIdx = {in_order(i, blocks) % gridDim.x, in_order(i, blocks) / gridDim.x, 0};
    std::memset(weft::cuda::dynamic_shared, 0xFF, config.dynamicSmemBytes);  // NaN in every type
    run_block(threads);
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

void __syncthreads(int line) {
  emulator::running->line = line;
  emulator::pause(emulator::Thread::AtBarrier);
}
// NOLINTEND(bugprone-reserved-identifier)
