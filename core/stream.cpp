#include <weft/core/device_queues.h>
#include <weft/core/stream.h>

#include <atomic>
#include <utility>

namespace weft {
namespace {

thread_local UseStream* innermost_stream = nullptr;

}  // namespace

Stream::Stream(Device device) : device_(device) {
  static std::atomic<unsigned> made = 0;
  if (device_queues(device) != nullptr) index_ = 1 + static_cast<int>(made++ % (count - 1));
}

Stream Stream::current(Device device) {
  for (const UseStream* use = innermost_stream; use != nullptr; use = use->outer_) {
    if (use->stream_.device() == device) return use->stream_;
  }
  return {device, 0};
}

void Stream::synchronize() const {
  if (DeviceQueues* queues = device_queues(device_)) queues->synchronize(index_);
}

void* Stream::native_handle() const {
  DeviceQueues* queues = device_queues(device_);
  return queues != nullptr ? queues->native_handle(index_) : nullptr;
}

UseStream::UseStream(Stream stream)
    : stream_(stream), outer_(std::exchange(innermost_stream, this)) {}

UseStream::~UseStream() { innermost_stream = outer_; }

void synchronize(Device device) { Stream::current(device).synchronize(); }

}  // namespace weft
