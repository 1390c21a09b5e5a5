#include <weft/core/capture.h>
#include <weft/core/check.h>
#include <weft/core/device_memory.h>
#include <weft/core/device_queues.h>
#include <weft/core/free_ranges.h>
#include <weft/core/memory_pool.h>
#include <weft/core/stream.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <optional>
#include <utility>

namespace weft {
namespace {

constexpr std::size_t min_chunk_size = std::size_t{64} << 20;
// Smaller blocks are cut from the top of a range, where they do not part large ones from the rest.
constexpr std::size_t small_block_size = std::size_t{64} << 10;
constexpr std::size_t most_spares = 16;

thread_local UsePool* innermost_pool = nullptr;

/// Counts what all pools hold of a device. Returns the most that they have held.
std::size_t note_reserved(Device device, int64_t change) {
  static std::mutex mutex;
  static auto* now_and_peak = new std::map<std::string, std::pair<int64_t, int64_t>>;
  const std::scoped_lock lock(mutex);
  auto& [now, peak] = (*now_and_peak)[to_string(device)];
  return peak = std::max(peak, now += change);
}

std::uint64_t bit(int stream) { return std::uint64_t{1} << stream; }

std::size_t padded(std::size_t size) {
  constexpr std::size_t unit = MemoryPool::alignment;
  return (std::max<std::size_t>(size, 1) + unit - 1) / unit * unit;
}

}  // namespace

struct MemoryPool::State {
  struct Chunk {
    std::size_t size;
    int stream;  ///< all work on its free ranges is queued here, or is waited for here
    FreeRanges free{size};

    bool unused() const { return free.best_fit(size) != 0; }
  };
  using Chunks = std::map<std::byte*, Chunk>;
  using Places = std::vector<std::pair<std::byte*, std::size_t>>;

  explicit State(const PoolOptions& chosen)
      : options(chosen),
        memory(device_memory(chosen.device)),
        queues(device_queues(chosen.device)) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { release_unused_chunks(); }

  /// Returns the place, and its chunk's stream.
  std::pair<std::byte*, int> allocate(std::size_t wanted) {
    const std::size_t size = padded(wanted);
    const bool by_stream = queues != nullptr && !options.for_captures;
    const int stream = by_stream ? Stream::current(options.device).index() : first_stream;
    const std::scoped_lock lock(mutex);
    const auto place = take(size, stream);
    memory.mark(place.first, wanted, true, place.second);
    stats.in_use += size;
    stats.peak_in_use = std::max(stats.peak_in_use, stats.in_use);
    ++stats.allocations;
    return place;
  }

  std::pair<std::byte*, int> take(std::size_t size, int stream) {
    for (auto spare = spares.rbegin(); spare != spares.rend(); ++spare) {
      if (spare->second != size) continue;
      std::byte* data = spare->first;
      spares.erase(std::prev(spare.base()));
      return {data, stream};
    }
    const bool is_small = size < small_block_size;
    auto chunk = is_small ? best_chunk(size, stream) : chunks.end();
    if (chunk == chunks.end()) {
      give_back_spares();
      chunk = best_chunk(size, stream);
    }
    if (chunk == chunks.end()) chunk = add_chunk(size, stream);
    return {chunk->first + chunk->second.free.take(size, is_small && !options.arena),
            chunk->second.stream};
  }

  void give_back(std::byte* data, std::size_t size) {
    auto& [start, chunk] = *std::prev(chunks.upper_bound(data));
    chunk.free.give_back(data - start, size);
  }

  void give_back_spares(std::size_t kept = 0) {
    for (; spares.size() > kept; spares.erase(spares.begin()))
      give_back(spares.front().first, spares.front().second);
  }

  void release(std::byte* data, std::size_t wanted, int stream) {
    const std::size_t size = padded(wanted);
    const std::scoped_lock lock(mutex);
    if (held_back) {
      held_back->emplace_back(data, wanted);
      return;
    }
    if (!options.for_captures) memory.mark(data, size, false, stream);
    stats.in_use -= size;
    if (!options.arena && queues == nullptr && size < small_block_size) {
      give_back_spares(most_spares - 1);
      spares.emplace_back(data, size);
    } else if (!options.arena) {
      give_back(data, size);
    } else if (stats.in_use == 0) {
      for (auto& [start, chunk] : chunks) chunk.free = FreeRanges(chunk.size);
    }
  }

  /// Any chunk would be safe, but another stream's would make this one wait for it.
  Chunks::iterator best_chunk(std::size_t size, int stream) {
    auto best = chunks.end();
    std::size_t best_fit = SIZE_MAX;
    for (auto chunk = chunks.begin(); chunk != chunks.end(); ++chunk) {
      if (chunk->second.stream != stream && options.capacity == 0) continue;
      if (const std::size_t fit = chunk->second.free.best_fit(size); fit != 0 && fit < best_fit) {
        best = chunk;
        best_fit = fit;
      }
    }
    return best;
  }

  Chunks::iterator add_chunk(std::size_t needed, int stream) {
    std::size_t size = options.capacity / alignment * alignment;
    if (options.capacity == 0) {
      // Unused chunks were all too small. One chunk takes their place, so that growing requests
      // leave no trail behind and a repeated step soon stops asking.
      size = std::max({needed, min_chunk_size, may_release() ? release_unused_chunks(stream) : 0});
    } else if (!chunks.empty() || needed > size) {
      fail_to_allocate(needed, fmt::format("the pool is capped at {}", options.capacity));
    }
    std::byte* start = memory.allocate(size);
    if (start == nullptr && options.capacity == 0) {
      if (may_release()) release_unused_chunks();
      start = memory.allocate(size = needed);
    }
    if (start == nullptr) fail_to_allocate(needed, "the device has no more");
    stats.reserved += size;
    note_reserved(options.device, static_cast<int64_t>(size));
    ++stats.device_requests;
    return chunks.emplace(start, Chunk{size, stream}).first;
  }

  bool may_release() const {
    return !options.for_captures && Capture::active(options.device) == nullptr;
  }

  /// Of one stream, or of all. Returns the number of bytes released.
  std::size_t release_unused_chunks(std::optional<int> stream = {}) {
    give_back_spares();
    const std::size_t before = stats.reserved;
    std::erase_if(chunks, [&](const auto& entry) {
      const auto& [start, chunk] = entry;
      if (!chunk.unused() || chunk.stream != stream.value_or(chunk.stream)) return false;
      if (queues != nullptr) queues->finish(chunk.stream);
      memory.release(start, chunk.size);
      stats.reserved -= chunk.size;
      note_reserved(options.device, -static_cast<int64_t>(chunk.size));
      return true;
    });
    return before - stats.reserved;
  }

  /// Makes `stream` wait for each of the others that has its bit in `streams`.
  void wait_for(std::uint64_t streams, int stream) const {
    for (streams &= ~bit(stream); streams != 0; streams &= streams - 1)
      queues->order(std::countr_zero(streams), stream);
  }

  [[noreturn]] void fail_to_allocate(std::size_t size, std::string_view cause) const {
    fail("out of memory on {}: {} bytes asked for, {} in use, {} reserved, and {}", options.device,
         size, stats.in_use, stats.reserved, cause);
  }

  const PoolOptions options;
  DeviceMemory& memory;
  DeviceQueues* queues;
  /// All of a pool for captures belongs to this one.
  const int first_stream = Stream::current(options.device).index();
  std::mutex mutex;
  Chunks chunks;
  /// The small blocks freed last, oldest first. Small ops want the same sizes again and again, and
  /// would spend a fifth of their time cutting and merging them.
  Places spares;
  PoolStats stats;
  std::optional<Places> held_back;
};

MemoryPool::Block::Block(MemoryPool& pool, std::size_t size) : pool_(pool.state_), size_(size) {
  std::tie(data_, home_) = pool_->allocate(size);
  writer_ = home_;
  users_.store(bit(home_), std::memory_order_relaxed);
}

MemoryPool::Block::Block(Device device, std::byte* data, std::shared_ptr<void> owner)
    : pool_(default_pool(device).state_),
      owner_(std::move(owner)),
      size_(0),
      data_(data),
      home_(Stream::current(device).index()),
      writer_(home_),
      users_(bit(home_)) {}

MemoryPool::Block::~Block() {
  try {
    pool_->wait_for(users_, home_);
    if (owner_ && pool_->queues != nullptr) pool_->queues->finish(home_);
  } catch (const Error&) {
    return;  // the GPU has failed, which its next use reports; the block is not safe to reuse
  }
  if (!owner_) pool_->release(data_, size_, home_);
}

void MemoryPool::Block::prepare_for(Access access) {
  const int stream = Stream::current(pool_->options.device).index();
  if (access == Access::Write) {
    pool_->wait_for(users_.exchange(bit(stream)), stream);
    writer_ = stream;
  } else if ((users_ & bit(stream)) == 0) {
    pool_->wait_for(bit(writer_), stream);
    users_ |= bit(stream);
  }
}

MemoryPool::MemoryPool(const PoolOptions& options) : state_(std::make_shared<State>(options)) {}

Device MemoryPool::device() const { return state_->options.device; }

PoolStats MemoryPool::stats() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->stats;
}

void MemoryPool::trim() {
  const std::scoped_lock lock(state_->mutex);
  if (state_->may_release()) state_->release_unused_chunks();
}

void MemoryPool::without_reuse(const std::function<void()>& work) {
  const auto release = [](State* state) {
    std::unique_lock lock(state->mutex);
    const auto blocks = std::exchange(state->held_back, std::nullopt).value_or(State::Places());
    lock.unlock();
    for (const auto& [data, size] : blocks) state->release(data, size, state->first_stream);
  };
  {
    const std::scoped_lock lock(state_->mutex);
    WEFT_CHECK(!state_->held_back, "capture: a branch cannot have branches of its own");
    state_->held_back.emplace();
  }
  const std::unique_ptr<State, decltype(release)> at_end(state_.get());
  work();
}

MemoryPool& default_pool(Device device) {
  check_available(device);
  // Never destroyed: other threads may still be running.
  static auto* host = new MemoryPool({.device = Device::cpu()});
  if (device == Device::cpu()) return *host;
  static std::mutex mutex;
  static auto* others = new std::map<std::pair<Device::Kind, int>, MemoryPool>;
  const std::scoped_lock lock(mutex);
  return others->try_emplace({device.kind, device.index}, PoolOptions{device}).first->second;
}

std::size_t peak_reserved(Device device) { return note_reserved(device, 0); }

MemoryPool& current_pool(Device device) {
  for (UsePool* use = innermost_pool; use != nullptr; use = use->outer_) {
    if (use->pool_.device() == device) return use->pool_;
  }
  return default_pool(device);
}

UsePool::UsePool(MemoryPool pool)
    : pool_(std::move(pool)), outer_(std::exchange(innermost_pool, this)) {}

UsePool::~UsePool() { innermost_pool = outer_; }

}  // namespace weft
