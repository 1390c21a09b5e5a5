#pragma once

#include <weft/core/dtype.h>
#include <weft/core/memory_pool.h>

namespace weft::cpu {

/// One for each thread, since threads that start together would otherwise queue for its lock.
inline MemoryPool& scratch_pool() {
  thread_local MemoryPool pool({.device = Device::cpu()});
  return pool;
}

/// Uninitialised working memory for the length of a kernel.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count) : block_(scratch_pool(), count * sizeof(T)) {}

  T* data() const { return reinterpret_cast<T*>(block_.data()); }

 private:
  MemoryPool::Block block_;
};

}  // namespace weft::cpu
