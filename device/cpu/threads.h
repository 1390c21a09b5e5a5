#pragma once

namespace weft {

/// How many threads CPU kernels use. By default OpenMP's count (OMP_NUM_THREADS, or the CPUs that
/// the process may run on), but no more than its container's CPU quota.
int num_threads();
/// Applies to all of Weft in this process and changes none of OpenMP's settings. 0 restores the
/// default.
void set_num_threads(int count);

/// While it lives, the kernels that this thread starts use this many; 0 for `set_num_threads`'s.
class UseThreads {
 public:
  explicit UseThreads(int count);
  UseThreads(const UseThreads&) = delete;
  UseThreads& operator=(const UseThreads&) = delete;
  ~UseThreads();

 private:
  int outer_;
};

}  // namespace weft
