#include <weft/autograd/backward.h>
#include <weft/autograd/backward_step.h>
#include <weft/core/check.h>
#include <weft/device/launch.h>

#include <algorithm>
#include <map>
#include <set>

namespace weft {
namespace {

struct NewestFirst {
  bool operator()(const XLink* a, const XLink* b) const { return a->sequence() > b->sequence(); }
};

XLink::Input as_input(const Tensor& tensor) {
  return {tensor.link(), tensor.link() ? Tensor() : tensor, tensor.shape(), tensor.options()};
}

Tensor first_gradient(const Tensor& result, const Tensor& upstream) {
  check_history("backward", result);
  WEFT_CHECK(result.requires_grad(),
             "backward: the result depends on no tensor that requires a gradient");
  if (upstream.defined()) {
    WEFT_CHECK(upstream.shape() == result.shape() && upstream.dtype() == result.dtype() &&
                   upstream.device() == result.device(),
               "backward: the upstream gradient is {} {} on {}, but the result is {} {} on {}",
               upstream.dtype(), upstream.shape(), upstream.device(), result.dtype(),
               result.shape(), result.device());
    return detach(upstream);
  }
  WEFT_CHECK(result.numel() == 1,
             "backward: a result of shape {} needs an upstream gradient, or a sum or mean first",
             result.shape());
  Tensor one = empty(result.shape(), result.options());
  launch::fill(one, 1);
  return one;
}

/// A gradient that is handed to the user shares its elements with nothing.
void make_own(Tensor& gradient, DType dtype) {
  if (!gradient.defined()) return;
  gradient = launch::converted(gradient, dtype);
  if (!gradient.is_own_block()) gradient = launch::clone(gradient);
}

/// What `backward` wants: every leaf's gradient, kept on the leaf.
struct AllLeaves {
  static bool leads_to_goal(const XLink&) { return true; }
  static Tensor* sum_for(const Tensor& leaf) {
    return leaf.requires_grad() ? &leaf.grad_slot() : nullptr;
  }
  static void offer(const XLink&, const ResultGradient&) {}
  static void after_adding_to(const Tensor& leaf) {
    make_own(leaf.grad_slot(), compute_dtype(leaf.dtype()));
  }
};

/// What `grad` wants: the gradients of some tensors, and no work on anything else.
class Chosen {
 public:
  Chosen(const Tensor& result, const std::vector<Tensor>& tensors)
      : tensors_(tensors), sums_(tensors.size()) {
    std::set<XLink*, NewestFirst> links;
    if (result.link()) links.insert(result.link().get());
    for (const XLink* link : links) {  // the links added are older, so the loop reaches them
      for (const XLink::Input& input : link->inputs()) {
        if (input.link) links.insert(input.link.get());
      }
    }
    for (auto link = links.rbegin(); link != links.rend(); ++link) {
      const auto is_needed = [this](const XLink::Input& input) {
        return input.link ? leads_to_goal(*input.link) : sum_for(input.leaf) != nullptr;
      };
      if (sum_for(**link) != nullptr || std::ranges::any_of((*link)->inputs(), is_needed)) {
        needed_.insert(*link);
      }
    }
  }

  bool leads_to_goal(const XLink& link) const { return needed_.contains(&link); }
  Tensor* sum_for(const Tensor& leaf) {
    return find([&](const Tensor& tensor) { return tensor.is(leaf); });
  }
  void offer(const XLink& link, const ResultGradient& gradient) {
    if (Tensor* sum = sum_for(link)) *sum = gradient.total();
  }
  static void after_adding_to(const Tensor&) {}

  std::vector<Tensor> gradients() {
    std::vector<Tensor> found;
    for (const Tensor& tensor : tensors_) {
      Tensor& sum = *sum_for(tensor);
      WEFT_CHECK(sum.defined(), "grad: the result does not depend on input {}, of shape {}",
                 found.size(), tensor.shape());
      make_own(sum, tensor.dtype());
      found.push_back(sum);
    }
    return found;
  }

 private:
  Tensor* sum_for(const XLink& link) {
    return find([&](const Tensor& tensor) { return tensor.link().get() == &link; });
  }

  template <class Predicate>
  Tensor* find(Predicate matches) {
    const auto found = std::ranges::find_if(tensors_, matches);
    return found == tensors_.end() ? nullptr : &sums_[found - tensors_.begin()];
  }

  const std::vector<Tensor>& tensors_;
  std::vector<Tensor> sums_;
  std::set<const XLink*> needed_;
};

/// Runs links from the newest to the oldest, so each has all of its gradient when its turn comes.
template <class Goal>
void run_backward(const Tensor& result, const Tensor& upstream, Goal& goal) {
  const NoGrad no_grad;
  std::map<XLink*, ResultGradient, NewestFirst> pending;
  const auto sum_for = [&](const XLink::Input& input) -> GradientSum {
    if (!input.link) return {input.leaf.defined() ? goal.sum_for(input.leaf) : nullptr};
    if (!goal.leads_to_goal(*input.link)) return {};
    ResultGradient& gradient =
        pending.try_emplace(input.link.get(), ResultGradient{input.shape, input.options})
            .first->second;
    constexpr int most_narrow_terms = 3;  // queries, keys and values
    return {&gradient.dense, &gradient.deferred, ++gradient.terms <= most_narrow_terms};
  };

  Tensor first = first_gradient(result, upstream);
  if (Tensor* sum = sum_for(as_input(result)).dense) {
    accumulate_gradient(*sum, std::move(first));
    if (!result.link()) goal.after_adding_to(result);
  }
  std::vector<GradientSum> sums;
  while (!pending.empty()) {
    auto next = pending.extract(pending.begin());
    XLink& link = *next.key();
    goal.offer(link, next.mapped());
    sums.clear();
    for (const XLink::Input& input : link.inputs()) sums.push_back(sum_for(input));
    if (std::ranges::all_of(sums, std::logical_not{}, &GradientSum::dense)) continue;
    BackwardStep::run(link, std::move(next.mapped()), sums);
    for (const XLink::Input& input : link.inputs()) {
      if (input.leaf.defined()) goal.after_adding_to(input.leaf);
    }
  }
}

}  // namespace

void backward(const Tensor& result, const Tensor& upstream) {
  AllLeaves goal;
  run_backward(result, upstream, goal);
}

std::vector<Tensor> grad(const Tensor& result, const std::vector<Tensor>& inputs,
                         const Tensor& upstream) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    WEFT_CHECK(inputs[i].requires_grad(), "grad: input {} does not require a gradient", i);
  }
  Chosen goal(result, inputs);
  run_backward(result, upstream, goal);
  return goal.gradients();
}

}  // namespace weft
