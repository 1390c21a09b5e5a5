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

/// `work(to)` as a function with no parameters, which does nothing if `to` is not wanted.
template <class Work>
auto if_wanted(Output to, Work work) {
  return [=] { to.data != nullptr ? work(to) : void(); };
}

/// Outputs are the same gradient where an op was given one tensor twice.
constexpr bool are_apart(Output a, Output b, Output c) {
  const auto differ = [](Output x, Output y) { return x.data == nullptr || x.data != y.data; };
  return differ(a, b) && differ(a, c) && differ(b, c);
}

struct StridedInput {
  const void* data = nullptr;
  Strides strides{};
};

struct StridedOutput {
  void* data = nullptr;
  Strides strides{};
};

}  // namespace weft
