#include <weft/device/cpu/parallel.h>
#include <weft/device/cpu/threads.h>

#include <algorithm>
#include <exception>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace weft::cpu {
namespace {

// Below this much work a thread costs more to wake than it saves (docs/benchmarks.md).
constexpr int64_t min_cost_per_part = 16384;

#ifdef __x86_64__
constexpr unsigned flush_bits = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero
unsigned float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned mode) { _mm_setcsr(mode); }
#else
constexpr std::uint64_t flush_bits = 1U << 24;  // FPCR's flush-to-zero
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

class FloatModeGuard {
 public:
  explicit FloatModeGuard(Denormals denormals) {
    if (denormals == Denormals::Flush) set_float_mode(callers_ | flush_bits);
  }
  FloatModeGuard(const FloatModeGuard&) = delete;
  FloatModeGuard& operator=(const FloatModeGuard&) = delete;
  ~FloatModeGuard() { set_float_mode(callers_); }

 private:
  decltype(float_mode()) callers_ = float_mode();
};

}  // namespace

Range split(int64_t count, int64_t parts, int64_t part, int64_t unit) {
  if (parts == 1) return {0, count};
  const int64_t units = ceil_div(count, unit);
  const auto edge = [&](int64_t index) { return std::min(count, units * index / parts * unit); };
  return {edge(part), edge(part + 1)};
}

int64_t parts_for(int64_t count, int64_t cost) {
  const int64_t worthwhile = std::min(count, count * cost / min_cost_per_part);
  return std::clamp<int64_t>(worthwhile, 1, num_threads());
}

void run_parts(int64_t parts, Denormals denormals, PartFunction function, const void* closure) {
  if (parts == 1) {
    const FloatModeGuard guard(denormals);
    function(closure, 0);
    return;
  }
  std::exception_ptr first_failure;
  int64_t failed_part = parts;
  // Always the whole team: libgomp ends the threads that a smaller one leaves out.
#pragma omp parallel for schedule(static) num_threads(num_threads())
  for (int64_t part = 0; part < parts; ++part) {
    try {
      const FloatModeGuard guard(denormals);
      function(closure, part);
    } catch (...) {
#pragma omp critical(weft_failure)
      if (part < failed_part) {
        failed_part = part;
        first_failure = std::current_exception();
      }
    }
  }
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace weft::cpu
