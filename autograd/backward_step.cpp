#include <weft/autograd/backward_step.h>
#include <weft/core/check.h>
#include <weft/device/launch.h>

#include <algorithm>
#include <utility>

namespace weft {
namespace {

bool is_writable(const Tensor& tensor) { return tensor.is_sole_owner() && tensor.is_contiguous(); }

}  // namespace

void accumulate_gradient(Tensor& sum, Tensor gradient) {
  if (!sum.defined()) {
    sum = std::move(gradient);
    return;
  }
  Tensor total = is_writable(sum)        ? sum
                 : is_writable(gradient) ? gradient
                                         : empty(sum.shape(), sum.options());
  launch::add(total, sum, gradient);
  sum = std::move(total);
}

BackwardStep::BackwardStep(XLink& link, Tensor upstream, std::span<Tensor* const> sums)
    : link_(link),
      upstream_(std::move(upstream)),
      options_(upstream_.options()),
      sums_(sums),
      saved_(std::exchange(link.saved_, {})) {
  link.saved_freed_ =
      std::ranges::any_of(saved_, [](const auto& saved) { return saved.tensor.defined(); });
  if (!link.saved_freed_) link.saved_ = saved_;
}

void BackwardStep::run(XLink& link, Tensor upstream, std::span<Tensor* const> sums) {
  link.check_saved();
  BackwardStep step(link, std::move(upstream), sums);
  try {
    link.backward_(step);
  } catch (...) {
    for (Tensor* sum : step.unwritten_) *sum = {};  // never leave uninitialised gradients about
    throw;
  }
}

const Tensor& BackwardStep::packed_upstream() { return upstream_ = launch::packed(upstream_); }

void BackwardStep::add(int input, Tensor gradient) {
  if (!wants(input)) return;
  WEFT_CHECK(gradient.shape() == shape(input),
             "backward: {} gave a gradient of shape {} to an input of shape {}", link_.name(),
             gradient.shape(), shape(input));
  accumulate_gradient(*sums_[input], std::move(gradient));
}

Output BackwardStep::output(int input) {
  if (!wants(input)) return {};
  Tensor& sum = *sums_[input];
  const bool accumulate = sum.defined();
  if (!accumulate) {
    sum = empty(shape(input), options_);
    unwritten_.push_back(&sum);
  } else if (!is_writable(sum)) {
    sum = launch::clone(sum);
  }
  return {sum.mutable_bytes(), accumulate};
}

const Tensor& BackwardStep::running_sum(int input) {
  if (!output(input).accumulate) launch::fill(*sums_[input], 0);
  return *sums_[input];
}

}  // namespace weft
