#include "measuring.h"

#include <weft/weft.h>

#include <algorithm>
#include <chrono>
#include <fstream>

namespace weft::bench {

double now_ms() {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration<double, std::milli>(now).count();
}

double median_ms(const std::function<void()>& run, double seconds, std::size_t min_runs) {
  const int together = default_device() == Device::cpu() ? 1 : 10;
  std::vector<double> times;
  const double until = now_ms() + 1000 * seconds;
  while (now_ms() < until || times.size() < min_runs) {
    const double started = now_ms();
    for (int i = 0; i < together; ++i) run();
    synchronize();
    times.push_back(now_ms() - started);
  }
  std::ranges::sort(times);
  return times[times.size() / 2] / together;
}

long peak_mb() {
  if (default_device() != Device::cpu()) return static_cast<long>(peak_reserved() >> 20);
  // getrusage would give the parent's size, if that is more.
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word;) {
    if (long kb = 0; word == "VmHWM:" && status >> kb) return kb / 1024;
  }
  throw Error("/proc/self/status does not give the peak resident size");
}

}  // namespace weft::bench
