#include <weft/autograd/backward_step.h>
#include <weft/autograd/custom.h>
#include <weft/autograd/observer.h>
#include <weft/core/check.h>
#include <weft/device/launch.h>

#include <algorithm>

namespace weft {
namespace {

void give_gradients(BackwardStep& step, const std::string& name, int count, Tensors gradients) {
  WEFT_CHECK(std::ssize(gradients) == count, "backward: {} gave {} gradients for {} inputs", name,
             gradients.size(), count);
  for (int input = 0; input < count; ++input) {
    Tensor gradient = std::move(gradients[input]);
    if (!step.wants(input) || !gradient.defined()) continue;
    const TensorOptions& wanted = step.options(input);
    WEFT_CHECK(gradient.device() == wanted.device,
               "backward: {} gave a gradient on {} to an input on {}", name, gradient.device(),
               wanted.device);
    gradient = detach(gradient);
    if (gradient.dtype() != wanted.dtype)
      gradient = launch::converted(gradient, compute_dtype(wanted.dtype));
    step.add(input, std::move(gradient));
  }
}

}  // namespace

Tensor custom_op(const std::string& name, const Tensors& inputs, const CustomForward& forward,
                 CustomBackward backward) {
  Tensors detached;
  for (const Tensor& input : inputs) detached.push_back(input.defined() ? detach(input) : input);
  const std::vector<std::uint64_t> versions = versions_of(inputs);
  Tensors saved;
  Tensor result;
  const auto run = [&] {
    result = forward(detached, saved);
    WEFT_CHECK(result.defined(), "{}: the forward function returned no tensor", name);
    return Tensors{result};
  };
  if (ops_are_observed()) {
    observe({.name = name, .inputs = pointers_to(inputs), .axes = {}, .is_custom = true}, run);
  } else {
    run();
  }
  WEFT_CHECK(versions_of(inputs) == versions, "{}: the forward function changed an input in place",
             name);
  WEFT_CHECK(
      !needs_grad(result),
      "{}: the forward function uses a tensor that requires a gradient and is not among its inputs",
      name);
  if (!is_floating(result.dtype())) return result;

  // A link can be a view only of its first input.
  const auto is_viewed = [&](const Tensor& x) {
    return needs_grad(x) && &x.storage() == &result.storage();
  };
  if (!inputs.empty() && std::any_of(inputs.begin() + 1, inputs.end(), is_viewed))
    result = launch::clone(result);

  const auto lasting_name = std::make_shared<const std::string>(name);
  return record(
      detach(result), {.name = *lasting_name, .inputs = inputs, .saved = saved},
      [lasting_name, backward = std::move(backward), input_count = static_cast<int>(inputs.size()),
       saved_count = static_cast<int>(saved.size())](BackwardStep& step) {
        Tensors kept;
        for (int i = 0; i < saved_count; ++i) kept.push_back(step.saved(i));
        const std::uint64_t version = step.upstream().version();
        Tensors gradients = backward(step.upstream(), kept);
        WEFT_CHECK(step.upstream().version() == version,
                   "backward: {} changed the upstream gradient in place", *lasting_name);
        give_gradients(step, *lasting_name, input_count, std::move(gradients));
      });
}

}  // namespace weft
