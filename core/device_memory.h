#pragma once

#include <weft/core/device.h>

#include <cstddef>

namespace weft {

/// How a device hands out memory and moves bytes. Pools ask it for large chunks only.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  /// Null when the device has no more.
  virtual std::byte* allocate(std::size_t size) = 0;
  virtual void release(std::byte* chunk, std::size_t size) noexcept = 0;
  /// Both go through the current stream. `from_host` may be changed as soon as this returns.
  virtual void upload(void* to_device, const void* from_host, std::size_t size) = 0;
  virtual void download(void* to_host, const void* from_device, std::size_t size) = 0;
  /// Tells memory checkers whether a range of a chunk belongs to a tensor, from this point in a
  /// stream on.
  virtual void mark(std::byte* start, std::size_t size, bool in_use, int stream) noexcept = 0;
};

DeviceMemory& device_memory(Device device);

}  // namespace weft
