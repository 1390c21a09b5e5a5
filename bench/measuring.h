#pragma once

#include <functional>

namespace weft::bench {

/// On the system's monotonic clock, which other processes can read too.
double now_ms();

/// Runs for `seconds`, and at least `min_runs` times. A GPU is waited for after every ten runs.
double median_ms(const std::function<void()>& run, double seconds, std::size_t min_runs);

/// The process's peak resident size so far, or what it has reserved of a GPU: name one workload
/// to get its own.
long peak_mb();

}  // namespace weft::bench
