#include <weft/ops/destination.h>
#include <weft/ops/support.h>

namespace weft {

bool shows_a_leaf(const Tensor& x) {
  if (!needs_grad(x)) return false;
  for (const XLink* link = x.link().get(); link != nullptr; link = link->inputs()[0].link.get()) {
    if (!link->is_view()) return false;
  }
  return true;
}

Tensor take_history(const Tensor& x) {
  std::shared_ptr<XLink> link = x.link();
  x.start_new_history();
  Tensor before = detach(x);
  before.set_link(std::move(link));
  return before;
}

Destination::Destination(std::string_view op, const Tensor& given, const Shape& shape,
                         const Tensor& input)
    : input_(input), is_given_(given.defined() && given.shape() == shape) {
  tensor_ = is_given_ ? given : empty(shape, input.options());
  if (!is_given_) return;
  WEFT_CHECK(given.dtype() == input.dtype() && given.device() == input.device(),
             "{}: the destination is {} on {}, but the input is {} on {}", op, given.dtype(),
             given.device(), input.dtype(), input.device());
  check_distinct_elements(op, given);
  if (grad_enabled()) check_history(op, input);
  const bool overwrites_leaf = shows_a_leaf(given) || (overlaps_input() && shows_a_leaf(input));
  WEFT_CHECK(!overwrites_leaf,
             "{}: cannot overwrite a leaf that requires a gradient; use NoGrad, or another tensor",
             op);
}

void Destination::write(DType dtype, const std::function<void(void*)>& kernel) {
  const bool is_safe =
      !overlaps_input() || (input_.is_contiguous() && input_.bytes() == tensor_.bytes());
  if (is_safe && tensor_.is_contiguous() && tensor_.dtype() == dtype) {
    kernel(tensor_.mutable_bytes());
  } else {
    const Tensor staged = empty(tensor_.shape(), {dtype, tensor_.device()});
    kernel(staged.mutable_bytes());
    launch::copy(tensor_, staged);
  }
  if (!is_given_ || !(tensor_.link() || needs_grad(input_))) return;

  const std::shared_ptr<XLink> inputs_link = input_.link();
  tensor_.start_new_history();
  if (overlaps_input()) {
    input_ = detach(input_);
    input_.set_link(inputs_link);
  }
}

}  // namespace weft
