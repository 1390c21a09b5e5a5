#pragma once

#include <weft/core/device.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace weft {

struct PoolOptions {
  Device device = default_device();
  /// The most bytes that the pool may hold; 0 for no cap. A capped pool is one block of this size.
  std::size_t capacity = 0;
  /// An arena lays tensors end to end and reuses nothing until the last of them is gone.
  bool arena = false;
  /// Keeps every chunk for good, since recorded work goes on using addresses that look free.
  bool for_captures = false;
};

enum class Access : std::uint8_t { Read, Write };

struct PoolStats {
  std::size_t in_use = 0;           ///< bytes that live tensors hold
  std::size_t peak_in_use = 0;      ///< the most that `in_use` has been
  std::size_t reserved = 0;         ///< bytes taken from the device
  std::size_t allocations = 0;      ///< requests served
  std::size_t device_requests = 0;  ///< times that the pool asked the device for memory
};

/// Memory for tensors: freed blocks merge with their neighbours and are used again. Safe to share
/// between threads and streams. Its memory lasts until both the pool and its last tensor are gone.
class MemoryPool {
  struct State;

 public:
  /// A range of the pool's memory, aligned to `alignment` and returned on destruction.
  class Block {
   public:
    Block(MemoryPool& pool, std::size_t size);
    /// Someone else's memory, of any alignment. `owner` is dropped once no work uses it.
    Block(Device device, std::byte* data, std::shared_ptr<void> owner);
    Block(const Block&) = delete;
    Block& operator=(const Block&) = delete;
    ~Block();

    std::byte* data() const { return data_; }
    bool is_borrowed() const { return owner_ != nullptr; }
    bool is_in(const MemoryPool& pool) const { return pool_ == pool.state_; }
    /// Makes the current stream wait for whatever on other streams would clash with this access.
    void prepare_for(Access access);

   private:
    std::shared_ptr<State> pool_;
    std::shared_ptr<void> owner_;
    std::size_t size_;
    std::byte* data_ = nullptr;
    int home_ = 0;    // the stream on which the block's next owner will take it to be free
    int writer_ = 0;  // the stream that wrote last
    std::atomic<std::uint64_t> users_;  // a bit for that, and for each stream that has read since
  };

  static constexpr std::size_t alignment = 256;

  explicit MemoryPool(const PoolOptions& options = {});

  Device device() const;
  PoolStats stats() const;
  /// Gives the device back every chunk that holds no tensor.
  void trim();

 private:
  friend class Capture;

  /// What is freed during `work` is used again only after it.
  void without_reuse(const std::function<void()>& work);

  std::shared_ptr<State> state_;
};

/// Where tensors on `device` go unless told otherwise.
MemoryPool& default_pool(Device device = default_device());
/// The innermost `UsePool`'s pool for `device` on this thread, or else the default pool.
MemoryPool& current_pool(Device device);

/// The most that all pools together have taken from `device`, with those that Weft keeps for
/// itself.
std::size_t peak_reserved(Device device = default_device());

/// While it lives, the tensors that this thread makes on the pool's device are placed in the pool.
class UsePool {
 public:
  explicit UsePool(MemoryPool pool);
  UsePool(const UsePool&) = delete;
  UsePool& operator=(const UsePool&) = delete;
  ~UsePool();

 private:
  friend MemoryPool& current_pool(Device device);

  MemoryPool pool_;
  UsePool* outer_;
};

}  // namespace weft
