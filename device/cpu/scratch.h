#pragma once

#include <weft/core/dtype.h>
#include <weft/core/memory_pool.h>

namespace weft::cpu {

/// Apart from the tensors' pools, so that their layout does not depend on the threads' timing.
inline MemoryPool& scratch_pool() {
  static auto* pool = new MemoryPool;  // never destroyed: other threads may still be running
  return *pool;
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
