// What the kernel families' argument structs are made of. Every pointer is to the device's own
// memory, and arrays are contiguous unless they come with strides. Kernels that do arithmetic take
// all floating dtypes, unless they say that theirs is a compute dtype.
#pragma once

#include <weft/core/dtype.h>
#include <weft/core/shape.h>

namespace weft {

template <class Args>
using Kernel = void (*)(const Args&);

/// A destination that is overwritten, or added to. Null `data` means that it is not wanted.
struct Output {
  void* data = nullptr;
  bool accumulate = false;
};

struct StridedInput {
  const void* data = nullptr;
  Strides strides{};
};

struct StridedOutput {
  void* data = nullptr;
  Strides strides{};
};

}  // namespace weft
