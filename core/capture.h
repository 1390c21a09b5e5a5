#pragma once

#include <weft/core/storage.h>

#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace weft {

/// GPU work that is recorded once and run many times, with the tensors that it touches.
class Capture {
 public:
  /// Records `work`, without running its kernels. The tensors that it makes are placed in `pool`,
  /// which must be for captures, and must all be gone by its end: captures that share a pool use
  /// the same memory for theirs.
  Capture(const MemoryPool& pool, const std::function<void()>& work);

  /// Queues the work on the current stream.
  void run();

  /// What this thread is recording on `device`, or null.
  static Capture* active(Device device);
  /// Different for each capture; 0 if this thread is recording none.
  static std::uint64_t active_id();
  MemoryPool& pool() { return pool_; }
  void note(const std::shared_ptr<Storage>& storage, Access access);
  void record_branches(const std::vector<std::function<void()>>& branches);

 private:
  friend void before_each_replay(Device device, std::function<void()> prepare);

  void record(const std::function<void()>& work);

  std::uint64_t id_;
  MemoryPool pool_;
  std::map<std::shared_ptr<Storage>, std::uint64_t>
      writes_;  // of all that it touches outside the pool
  std::vector<std::weak_ptr<Storage>> written_in_pool_;
  std::vector<std::function<void()>> preparations_;
  std::function<void()> launch_;
};

/// Runs each part. In a capture they are recorded side by side if they are `independent`, which is
/// that none touches what another writes: a GPU that one small kernel leaves idle then runs
/// several.
template <class... Part>
void side_by_side(Device device, bool independent, const Part&... parts) {
  Capture* capture = independent ? Capture::active(device) : nullptr;
  if (capture != nullptr) return capture->record_branches({std::cref(parts)...});
  (parts(), ...);
}

}  // namespace weft
