#pragma once

#include <weft/core/memory_pool.h>

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

namespace weft {

class LaidOut;

/// The memory that a tensor and its views share.
struct Storage : std::enable_shared_from_this<Storage> {
  Storage(MemoryPool& pool, std::size_t size) : block(pool, size), device(pool.device()) {}
  Storage(Device place, std::byte* data, std::shared_ptr<void> owner)
      : block(place, data, std::move(owner)), device(place) {}

  MemoryPool::Block block;
  Device device;
  /// Counts writes, so that a link can tell that a tensor it saved has changed.
  std::atomic<std::uint64_t> version = 0;
  /// If set, runs before each access: lets contents arrive after the tensor is made.
  std::function<void()> before_access;
  /// Another form of the contents, in which a weight is read faster.
  std::shared_ptr<const LaidOut> laid_out;
  /// Counts the times that an op wrote its result here and took over the link.
  std::uint64_t histories = 0;
  /// The id of the Capture that was recording when this was made, or 0.
  std::uint64_t made_in_capture = 0;
  /// The id of the recomputed block that this thread is in, or 0; and what it was at the making.
  static inline thread_local std::uint64_t current_block = 0;
  std::uint64_t made_in_block = current_block;
};

}  // namespace weft
