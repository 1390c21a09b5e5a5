#pragma once

#include <weft/core/device.h>

namespace weft {

/// A queue of work on a GPU. Ops return once they are queued, and streams run side by side. A
/// tensor may be used on any of them: Weft makes each wait for what it needs of the others. On the
/// CPU every op runs at once, and streams do nothing.
class Stream {
 public:
  /// How many a device has. New ones are handed out in turn, so more than this many share queues.
  static constexpr int count = 64;

  /// One that is not the device's first.
  explicit Stream(Device device);
  /// The innermost `UseStream`'s for `device` on this thread, or else the first, which threads
  /// share.
  static Stream current(Device device);

  Device device() const { return device_; }
  int index() const { return index_; }
  /// Waits for the queued work, and throws if a kernel on the device has met bad input.
  void synchronize() const;
  /// The cudaStream_t, for one's own kernels; null on the CPU.
  void* native_handle() const;

  bool operator==(const Stream&) const = default;

 private:
  Stream(Device device, int index) : device_(device), index_(index) {}

  Device device_;
  int index_ = 0;
};

/// While it lives, this thread's ops on the stream's device go to the stream.
class UseStream {
 public:
  explicit UseStream(Stream stream);
  UseStream(const UseStream&) = delete;
  UseStream& operator=(const UseStream&) = delete;
  ~UseStream();

 private:
  friend class Stream;

  Stream stream_;
  UseStream* outer_;
};

/// The same as `Stream::current(device).synchronize()`.
void synchronize(Device device = default_device());

}  // namespace weft
