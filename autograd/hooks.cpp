#include <weft/autograd/hooks.h>
#include <weft/autograd/recompute.h>
#include <weft/autograd/xlink.h>
#include <weft/core/check.h>

namespace weft {

void HookHandle::remove() const {
  if (const auto alive = hook.lock()) *alive = nullptr;
}

HookHandle add_gradient_hook(const Tensor& x, GradientHook hook) {
  WEFT_CHECK(x.requires_grad(), "add_gradient_hook: the tensor of shape {} requires no gradient",
             x.shape());
  if (detail::is_running_again()) return {};  // the first run has added it
  GradientHooks& hooks = x.link() ? x.link()->hooks() : x.hooks();
  std::erase_if(hooks, [](const auto& earlier) { return !*earlier; });
  return {hooks.emplace_back(std::make_shared<GradientHook>(std::move(hook)))};
}

Tensor run_hooks(const GradientHooks& hooks, const Tensor& gradient) {
  Tensor current = gradient;
  for (const auto& entry : GradientHooks(hooks)) {  // copies, since a hook may add or remove hooks
    const GradientHook hook = *entry;
    if (!hook) continue;
    const std::uint64_t version = current.version();
    const Tensor next = hook(current);
    WEFT_CHECK(current.version() == version,
               "backward: a hook changed its gradient in place; return the new one instead");
    if (!next.defined()) continue;
    WEFT_CHECK(next.shape() == current.shape() && next.dtype() == current.dtype() &&
                   next.device() == current.device(),
               "backward: a hook turned a gradient of {} {} on {} into {} {} on {}",
               current.dtype(), current.shape(), current.device(), next.dtype(), next.shape(),
               next.device());
    current = detach(next);
  }
  return current.is(gradient) ? Tensor() : current;
}

}  // namespace weft
