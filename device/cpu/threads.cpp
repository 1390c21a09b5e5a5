#include <omp.h>
#include <weft/core/check.h>
#include <weft/device/cpu/cpu_quota.h>
#include <weft/device/cpu/threads.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace weft {
namespace {

constexpr int max_threads = 1024;
std::atomic<int> chosen_threads = 0;
thread_local int own_threads = 0;

int checked(int count) {
  WEFT_CHECK(count >= 0 && count <= max_threads, "the thread count must be from 0 to {}, not {}",
             max_threads, count);
  return count;
}

}  // namespace

int num_threads() {
  static const int by_default =
      std::min(omp_get_max_threads(), cpu::cpu_quota().value_or(max_threads));
  const int chosen = own_threads > 0 ? own_threads : chosen_threads.load();
  return chosen > 0 ? chosen : by_default;
}

void set_num_threads(int count) { chosen_threads = checked(count); }

UseThreads::UseThreads(int count) : outer_(std::exchange(own_threads, checked(count))) {}
UseThreads::~UseThreads() { own_threads = outer_; }

}  // namespace weft
