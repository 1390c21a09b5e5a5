#pragma once

#include <weft/core/device.h>

#include <functional>
#include <vector>

namespace weft {

/// How a device that runs behind the host orders its work. Streams are given by their index.
class DeviceQueues {
 public:
  virtual ~DeviceQueues() = default;

  /// What is queued on `later` from now on waits for what `earlier` holds now. The host does not.
  virtual void order(int earlier, int later) = 0;
  /// Waits for the stream.
  virtual void finish(int stream) = 0;
  /// The same, and throws the fault that a kernel has reported, if there is one.
  virtual void synchronize(int stream) = 0;
  virtual void* native_handle(int stream) = 0;
  /// Records the kernels that `work` launches instead of running them. Returns a function that
  /// queues them all on the current stream.
  virtual std::function<void()> record(const std::function<void()>& work) = 0;
  /// Within `record`: each follows the work so far, and later work follows them all.
  virtual void record_branches(const std::vector<std::function<void()>>& branches) = 0;
};

/// Null for the CPU.
DeviceQueues* device_queues(Device device);

}  // namespace weft
