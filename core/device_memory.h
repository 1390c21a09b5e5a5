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
  virtual void upload(void* to_device, const void* from_host, std::size_t size) = 0;
  virtual void download(void* to_host, const void* from_device, std::size_t size) = 0;
  /// Tells memory checkers whether a range of a chunk belongs to a tensor.
  virtual void mark(std::byte* start, std::size_t size, bool in_use) noexcept = 0;
};

DeviceMemory& device_memory(Device device);

}  // namespace weft
