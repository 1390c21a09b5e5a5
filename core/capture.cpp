#include <weft/core/capture.h>
#include <weft/core/check.h>
#include <weft/core/device_memory.h>
#include <weft/core/device_queues.h>
#include <weft/core/each_run.h>

#include <atomic>

namespace weft {
namespace {

std::atomic<std::uint64_t> captures_made = 0;
thread_local Capture* recording = nullptr;

struct Recording {
  explicit Recording(Capture* capture) { recording = capture; }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { recording = nullptr; }
};

}  // namespace

Capture::Capture(const MemoryPool& pool, const std::function<void()>& work)
    : id_(++captures_made), pool_(pool) {
  WEFT_CHECK(recording == nullptr, "capture: work on another GPU is being captured already");
  try {
    record(work);
  } catch (...) {
    // The host's part has run and the kernels have not, so what is left over holds nothing.
    for (const auto& written : written_in_pool_) {
      if (const auto left = written.lock())
        left->before_access = [] {
          fail(
              "this tensor or gradient was never computed: it is from a capture that failed; drop "
              "it, or call clear_grad");
        };
    }
    throw;
  }
  written_in_pool_ = {};
}

void Capture::record(const std::function<void()>& work) {
  {
    const Recording scope(this);
    const UsePool use(pool_);
    launch_ = device_queues(pool_.device())->record(work);
  }
  // A replay runs no host code, so it could neither hand a tensor over nor take one away.
  WEFT_CHECK(pool_.stats().in_use == 0,
             "capture: the function kept a tensor that it made, or left a gradient unused; return "
             "it, or copy it into a tensor that was there before");
  for (const auto& [storage, writes] : writes_) {
    WEFT_CHECK(storage.use_count() > 1 || storage->made_in_capture == id_,
               "capture: the function used up a tensor or a gradient that was there before it ran");
  }
}

void Capture::record_branches(const std::vector<std::function<void()>>& branches) {
  pool_.without_reuse([&] { device_queues(pool_.device())->record_branches(branches); });
}

void Capture::run() {
  for (const auto& prepare : preparations_) prepare();
  for (const auto& [storage, writes] : writes_) {
    storage->block.prepare_for(writes > 0 ? Access::Write : Access::Read);
    storage->version += writes;
  }
  // A block's use orders this after all that has used the pool, and before all that will.
  MemoryPool::Block turn(pool_, 1);
  turn.prepare_for(Access::Write);
  launch_();
}

Capture* Capture::active(Device device) {
  return recording != nullptr && recording->pool_.device() == device ? recording : nullptr;
}

std::uint64_t Capture::active_id() { return recording != nullptr ? recording->id_ : 0; }

void Capture::note(const std::shared_ptr<Storage>& storage, Access access) {
  const bool writes = access == Access::Write;
  if (!storage->block.is_in(pool_)) {
    writes_[storage] += writes ? 1 : 0;
  } else if (writes) {
    written_in_pool_.push_back(storage);
  }
}

void before_each_replay(Device device, std::function<void()> prepare) {
  if (Capture* capture = Capture::active(device))
    capture->preparations_.push_back(std::move(prepare));
}

void before_each_run(Device device, std::function<void()> prepare) {
  Capture::active(device) != nullptr ? before_each_replay(device, std::move(prepare)) : prepare();
}

Tensor empty_for_each_run(const Shape& shape, DType dtype, Device device) {
  return empty(shape, {dtype, device, &default_pool(device)});
}

Tensor number_for_each_run(Device device, std::function<double()> next) {
  Tensor number = empty_for_each_run({}, DType::F64, device);
  before_each_run(device, [number, next = std::move(next)] {
    const double value = next();
    device_memory(number.device()).upload(number.mutable_bytes(), &value, sizeof value);
  });
  return number;
}

}  // namespace weft
