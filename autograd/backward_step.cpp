#include <weft/autograd/backward_step.h>
#include <weft/core/check.h>
#include <weft/device/launch.h>

#include <algorithm>
#include <utility>

namespace weft {

BackwardStep::BackwardStep(XLink& link, std::span<const GradientSum> sums, bool retain)
    : link_(link), sums_(sums), saved_(std::exchange(link.saved_, {})) {
  link.saved_freed_ = !retain && std::ranges::any_of(saved_, [](const auto& saved) {
    return saved.tensor.defined();
  });
  if (!link.saved_freed_) link.saved_ = saved_;
}

void BackwardStep::run(XLink& link, ResultGradient& gradient, std::span<const GradientSum> sums,
                       bool retain) {
  link.check_saved();
  BackwardStep step(link, sums, retain);
  try {
    for (DeferredGradient& part : gradient.deferred) {
      if (part.producer == &link) {
        part.write_through(step.output(0));
      } else {
        step.defer(0, std::move(part));
      }
    }
    if (gradient.dense.defined()) {
      step.upstream_ = std::move(gradient.dense);
      if (step.upstream_.dtype() != gradient.options.dtype)
        step.upstream_ = launch::converted(step.upstream_, gradient.options.dtype);
      link.backward_(step);
    }
  } catch (...) {
    for (Tensor* sum : step.unwritten_) *sum = {};  // never leave uninitialised gradients about
    throw;
  }
  for (auto& [input, term] : step.later_terms_) step.add(input, std::move(term));
}

bool BackwardStep::wants_any_after(int input) const {
  return std::ranges::any_of(sums_.subspan(input + 1), &GradientSum::dense);
}

Tensor BackwardStep::own_upstream() {
  return upstream_.is_own_block() ? std::move(upstream_) : launch::clone(upstream_);
}

const Tensor& BackwardStep::packed_upstream() { return upstream_ = launch::packed(upstream_); }

void BackwardStep::add(int input, Tensor gradient) {
  if (!wants(input)) return;
  WEFT_CHECK(gradient.shape() == shape(input),
             "backward: {} gave a gradient of shape {} to an input of shape {}", link_.name(),
             gradient.shape(), shape(input));
  accumulate_gradient(*sums_[input].dense, std::move(gradient), sums_[input].may_stay_narrow);
}

void BackwardStep::defer(int input, DeferredGradient part) {
  if (wants(input)) sums_[input].deferred->push_back(std::move(part));
}

Output BackwardStep::output(int input) { return output_as(input, options(input).dtype); }

Output BackwardStep::output_over_upstream(int input) {
  if (!wants(input) || sums_[input].dense->defined() || !upstream_.is_own_block() ||
      upstream_.dtype() != options(input).dtype)
    return output(input);
  unwritten_.push_back(sums_[input].dense);
  return {(*sums_[input].dense = std::move(upstream_)).mutable_bytes()};
}

Output BackwardStep::wide_output(int input) {
  return output_as(input, compute_dtype(options(input).dtype));
}

Output BackwardStep::output_as(int input, DType dtype) {
  if (!wants(input)) return {};
  const TensorOptions as_asked{dtype, options(input).device};
  Tensor& sum = *sums_[input].dense;
  if ((is_narrow(dtype) && !sums_[input].may_stay_narrow) ||
      (sum.defined() && sum.dtype() != dtype)) {
    return {later_terms_.emplace_back(input, empty(shape(input), as_asked)).second.mutable_bytes()};
  }
  const bool accumulate = sum.defined();
  if (!accumulate) {
    sum = empty(shape(input), as_asked);
    unwritten_.push_back(&sum);
  } else if (!sum.is_own_block()) {
    sum = launch::clone(sum);
  }
  return {sum.mutable_bytes(), accumulate};
}

const Tensor& BackwardStep::running_sum(int input) {
  const DType wide = compute_dtype(options(input).dtype);
  Tensor& sum = *sums_[input].dense;
  if (!sum.defined()) {
    sum = empty(shape(input), {wide, options(input).device});
    launch::fill(sum, 0);
  }
  sum = launch::converted(sum, wide);
  if (!sum.is_own_block()) sum = launch::clone(sum);
  return sum;
}

}  // namespace weft
