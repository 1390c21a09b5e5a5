// Two make-believe GPUs, for testing the CUDA back end with none. Kernels run as fibers; the
// runtime, cuBLASLt and cuDNN are doubles that enforce their documented rules and do the arithmetic
// plainly.
//
// Work is put off until the host waits for it, so a missing dependency gives a wrong result; and
// device memory is closed to the host. Nothing here says how a real GPU behaves, or how fast.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

namespace emulator {

inline constexpr int shared_limit = 64 << 10;  // sm_75's, the least
inline constexpr unsigned largest_cluster = 8;
inline constexpr std::size_t memory_size = std::size_t{4} << 30;

/// Runs blocks, warps and lanes from the last to the first. At first, as WEFT_EMULATOR_ORDER says:
/// "reversed" or not.
extern bool reversed;
/// Makes cuBLASLt find no kernel with an epilogue, and cuDNN none for attention's forward or
/// backward.
extern bool refuse_epilogues, refuse_attention, refuse_attention_backward;

/// How often something has happened: a call, by its name, or "host wait".
int64_t& count(const std::string& event);

// For the doubles.

/// A broken rule. Its message is what the next error string gives.
struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(bool condition, const char* rule) {
  if (!condition) throw Violation(rule);
}

/// Runs a call's body under the emulator's lock. Returns false if it broke a rule.
bool checked_call(const char* name, const std::function<void()>& body);
const char* last_violation();

void enqueue(cudaStream_t stream, std::function<void()> work);
/// Requires that the range lies in one allocation on the current device.
void require_device_memory(const void* start, std::size_t size);
/// For what CUDA calls potentially unsafe during capture.
void require_set_up_allowed();

/// In blocks, which lie along y.
unsigned cluster_size(const cudaLaunchConfig_t& config);
/// Throws a Violation if the threads do not meet at their barriers.
void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread);

}  // namespace emulator
