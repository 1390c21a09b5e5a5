#pragma once

#include <weft/core/tensor.h>

#include <functional>
#include <memory>

namespace weft {

/// Gets a gradient, and returns another to take its place, or `{}` to leave it.
using GradientHook = std::function<Tensor(const Tensor& gradient)>;

/// Dropping it leaves the hook where it is.
struct HookHandle {
  std::weak_ptr<GradientHook> hook;

  void remove() const;
};

/// Calls `hook` once in each backward pass, with all of that pass's gradient by `x`, before it goes
/// further. A hook that holds `x` itself keeps it alive until it is removed.
HookHandle add_gradient_hook(const Tensor& x, GradientHook hook);

/// What the hooks make of `gradient`; undefined if they all leave it.
Tensor run_hooks(const GradientHooks& hooks, const Tensor& gradient);

}  // namespace weft
