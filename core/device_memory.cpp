#include <sys/mman.h>
#include <weft/core/check.h>
#include <weft/core/cuda_hooks.h>
#include <weft/core/device_memory.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#ifdef WEFT_SANITIZE
#include <sanitizer/asan_interface.h>
#endif

namespace weft {
namespace {

class HostMemory final : public DeviceMemory {
 public:
  std::byte* allocate(std::size_t size) override {
    // Huge pages back only aligned ranges, so map one more and trim both ends.
    const std::size_t kept = whole_pages(size);
    void* mapped =
        mmap(nullptr, kept + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return nullptr;
    const auto address = reinterpret_cast<std::uintptr_t>(mapped);
    const std::size_t head = whole_pages(address) - address;
    std::byte* chunk = static_cast<std::byte*>(mapped) + head;
    if (head > 0) munmap(mapped, head);
    munmap(chunk + kept, huge_page - head);
    madvise(chunk, kept, MADV_HUGEPAGE);
    mark(chunk, size, false, 0);
    return chunk;
  }

  void release(std::byte* chunk, std::size_t size) noexcept override {
    mark(chunk, size, true, 0);  // the address range may be mapped again by someone else
    munmap(chunk, whole_pages(size));
  }

  void upload(void* to, const void* from, std::size_t size) override { download(to, from, size); }

  void download(void* to, const void* from, std::size_t size) override {
    std::copy_n(static_cast<const std::byte*>(from), size, static_cast<std::byte*>(to));
  }

  void mark([[maybe_unused]] std::byte* start, [[maybe_unused]] std::size_t size,
            [[maybe_unused]] bool in_use, int /*stream*/) noexcept override {
#ifdef WEFT_SANITIZE
    (in_use ? __asan_unpoison_memory_region : __asan_poison_memory_region)(start, size);
#endif
  }

 private:
  static constexpr std::size_t huge_page = std::size_t{2} << 20;

  static std::size_t whole_pages(std::size_t size) {
    return (size + huge_page - 1) / huge_page * huge_page;
  }
};

/// Hands out addresses with nothing behind them, far from any that the system maps.
class MetaMemory final : public DeviceMemory {
 public:
  std::byte* allocate(std::size_t size) override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<std::byte*>(next_.fetch_add(size));
  }
  void release(std::byte*, std::size_t) noexcept override {}
  void upload(void*, const void*, std::size_t) override {}
  void download(void*, const void*, std::size_t) override {
    fail("a tensor on the meta device has no values to read");
  }
  void mark(std::byte*, std::size_t, bool, int) noexcept override {}

 private:
  std::atomic<std::uintptr_t> next_ = std::uintptr_t{1} << 60;
};

}  // namespace

DeviceMemory& device_memory(Device device) {
  check_available(device);
  if (device.is_gpu()) return cuda::memory(device.index);
  // Never destroyed: global tensors may outlive this file's globals.
  static DeviceMemory* host = new HostMemory;
  static DeviceMemory* meta = new MetaMemory;
  return device == Device::meta() ? *meta : *host;
}

}  // namespace weft
