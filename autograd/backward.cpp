#include <weft/autograd/backward.h>
#include <weft/autograd/backward_step.h>
#include <weft/autograd/hooks.h>
#include <weft/autograd/leaf_listener.h>
#include <weft/autograd/observer.h>
#include <weft/core/check.h>
#include <weft/device/launch.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>

namespace weft {
namespace {

struct NewestFirst {
  bool operator()(const XLink* a, const XLink* b) const { return a->sequence() > b->sequence(); }
};

/// The link on a result of `grad`, so that a penalty on it cannot count as a constant in silence.
/// It has no inputs, which would keep the graph alive.
constexpr std::string_view gradient_link = "grad";
bool is_gradient(const XLink& link) { return link.name().data() == gradient_link.data(); }

Tensor first_gradient(const Tensor& result, const Tensor& upstream) {
  check_history("backward", result);
  WEFT_CHECK(result.requires_grad(),
             "backward: the result depends on no tensor that requires a gradient (grad() is a "
             "constant: there are no second derivatives)");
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

using Links = std::set<XLink*, NewestFirst>;

/// The links behind `result`. Inputs are followed as far as the first link that is not to go on.
template <class Predicate>
Links links_behind(const Tensor& result, Predicate goes_on) {
  Links links;
  if (result.link()) links.insert(result.link().get());
  for (const XLink* link : links) {  // the links added are older, so the loop reaches them
    if (!goes_on(*link)) break;
    for (const XLink::Input& input : link->inputs()) {
      if (input.link) links.insert(input.link.get());
    }
  }
  return links;
}

/// What `backward` wants: every leaf's gradient, kept on the leaf.
class AllLeaves {
 public:
  explicit AllLeaves(const Tensor& result) {
    if (listener_ == nullptr) return;
    std::set<const void*> seen;
    const auto note = [&](const Tensor& leaf, std::uint64_t sequence) {
      if (!leaf.requires_grad() || !seen.insert(leaf.identity()).second) return;
      unfinished_.emplace(leaf.hooks().empty() ? sequence : 0, leaf);  // hooks run at the end
    };
    if (!result.link()) note(result, 0);
    const Links links = links_behind(result, may_lie_behind);
    for (auto link = links.rbegin(); link != links.rend(); ++link) {
      for (const XLink::Input& input : (*link)->inputs()) note(input.leaf, (*link)->sequence());
    }
    Tensors leaves;
    for (const auto& [sequence, leaf] : unfinished_) leaves.push_back(leaf);
    listener_->before_pass(leaves);
  }

  static bool leads_to_goal(const XLink&) { return true; }
  static bool may_lie_behind(const XLink&) { return true; }
  static Tensor* sum_for(const Tensor& leaf) {
    return leaf.requires_grad() ? &leaf.grad_slot() : nullptr;
  }
  static void offer(const XLink&, const ResultGradient&) {}
  /// A leaf's gradient is contiguous, and shares its elements with nothing.
  static void after_adding_to(const Tensor& leaf) {
    Tensor& gradient = leaf.grad_slot();
    if (!gradient.defined()) return;
    gradient = launch::converted(gradient, compute_dtype(leaf.dtype()));
    if (!gradient.is_own_block()) gradient = launch::clone(gradient);
  }
  void after_links_from(std::uint64_t sequence) {
    while (!unfinished_.empty() && unfinished_.begin()->first >= sequence)
      listener_->finished(unfinished_.extract(unfinished_.begin()).mapped());
  }

 private:
  LeafListener* listener_ = LeafListener::current();
  /// For the listener: leaves, by the sequence of the oldest link that reads them.
  std::multimap<std::uint64_t, Tensor, std::greater<>> unfinished_;
};

/// What `grad` wants: the gradients of some tensors, and no work on anything else.
class Chosen {
 public:
  Chosen(const Tensor& result, const Tensors& tensors) : tensors_(tensors), sums_(tensors.size()) {
    for (const Tensor& x : tensors)
      oldest_ = std::min(oldest_, x.link() ? x.link()->sequence() : 0);
    const Links links =
        links_behind(result, [this](const XLink& link) { return may_lie_behind(link); });
    for (auto link = links.rbegin(); link != links.rend(); ++link) {
      const auto is_needed = [this](const XLink::Input& input) {
        return input.link ? leads_to_goal(*input.link) : sum_for(input.leaf) != nullptr;
      };
      if (sum_for(**link) != nullptr || (is_gradient(**link) && may_lie_behind(**link)) ||
          std::ranges::any_of((*link)->inputs(), is_needed)) {
        needed_.insert(*link);
      }
    }
  }

  bool leads_to_goal(const XLink& link) const { return needed_.contains(&link); }
  bool may_lie_behind(const XLink& link) const { return oldest_ < link.sequence(); }
  Tensor* sum_for(const Tensor& leaf) {
    return find([&](const Tensor& tensor) { return tensor.is(leaf); });
  }
  void offer(const XLink& link, const ResultGradient& gradient) {
    if (Tensor* sum = sum_for(link)) *sum = gradient.total();
  }
  static void after_adding_to(const Tensor&) {}
  static void after_links_from(std::uint64_t) {}

  Tensors gradients() {
    Tensors found;
    for (const Tensor& tensor : tensors_) {
      const Tensor& sum = *sum_for(tensor);
      WEFT_CHECK(sum.defined(), "grad: the result does not depend on input {}, of shape {}",
                 found.size(), tensor.shape());
      found.push_back(launch::converted(sum, tensor.dtype()));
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

  const Tensors& tensors_;
  Tensors sums_;
  std::set<const XLink*> needed_;
  std::uint64_t oldest_ = UINT64_MAX;  // of the tensors' links; 0 for a leaf
};

/// Runs links from the newest to the oldest, so each has all of its gradient when its turn comes.
template <class Goal>
class Pass {
 public:
  Pass(Goal& goal, bool retain_graph) : goal_(goal), retain_graph_(retain_graph) {}

  void run(const Tensor& result, const Tensor& upstream) {
    const NoGrad no_grad;
    Tensor first = first_gradient(result, upstream);
    if (Tensor* sum = sum_for(XLink::Input(result)).dense) {
      accumulate_gradient(*sum, std::move(first));
      if (!result.link()) goal_.after_adding_to(result);
    }
    while (!pending_.empty()) {
      auto next = pending_.extract(pending_.begin());
      take_turn(*next.key(), next.mapped());
      goal_.after_links_from(next.key()->sequence());
    }
    for (auto& [leaf, gradient] : hooked_) {
      if (!gradient.defined()) continue;
      gradient = launch::converted(gradient, compute_dtype(leaf.dtype()));
      if (const Tensor replaced = run_hooks(leaf.hooks(), gradient); replaced.defined())
        gradient = replaced;
      if (Tensor* sum = goal_.sum_for(leaf)) accumulate_gradient(*sum, std::move(gradient));
      goal_.after_adding_to(leaf);
    }
    goal_.after_links_from(0);
  }

 private:
  GradientSum sum_for(const XLink::Input& input) {
    if (!input.link) return {input.leaf.defined() ? sum_for_leaf(input.leaf) : nullptr};
    if (!goal_.leads_to_goal(*input.link)) return {};
    ResultGradient& gradient = pending_.try_emplace(input.link.get(), input).first->second;
    constexpr int most_narrow_terms = 3;  // queries, keys and values
    return {&gradient.dense, &gradient.deferred, ++gradient.terms <= most_narrow_terms};
  }

  Tensor* sum_for_leaf(const Tensor& leaf) {
    Tensor* sum = goal_.sum_for(leaf);
    if (sum == nullptr || leaf.hooks().empty()) return sum;
    Tensor*& held_back = hooked_sums_[leaf.identity()];
    if (held_back == nullptr) held_back = &hooked_.emplace_back(leaf, Tensor()).second;
    return held_back;
  }

  static void apply_hooks(XLink& link, ResultGradient& gradient) {
    const Tensor total = gradient.total();
    if (!total.defined()) return;
    Tensor replaced = run_hooks(link.hooks(), launch::converted(total, gradient.options.dtype));
    if (!replaced.defined()) return;
    gradient.dense = std::move(replaced);
    gradient.deferred.clear();
  }

  void take_turn(XLink& link, ResultGradient& gradient) {
    if (!link.hooks().empty()) apply_hooks(link, gradient);
    goal_.offer(link, gradient);
    WEFT_CHECK(
        !is_gradient(link) || !goal_.may_lie_behind(link),
        "backward: Weft has no second derivatives, and the result depends on a gradient from "
        "grad(); detach that to use it as a constant");
    sums_.clear();
    for (const XLink::Input& input : link.inputs()) sums_.push_back(sum_for(input));
    if (std::ranges::all_of(sums_, std::logical_not{}, &GradientSum::dense)) return;
    link.refill_saved();
    const auto run_link = [&] {
      BackwardStep::run(link, gradient, sums_, retain_graph_);
      for (const XLink::Input& input : link.inputs()) {
        if (input.leaf.defined()) goal_.after_adding_to(input.leaf);
      }
    };
    if (!ops_are_observed()) return run_link();
    observe({link.name(), {}, {}, true}, [&] {
      run_link();
      Tensors gradients;
      for (const GradientSum& sum : sums_)
        gradients.push_back(sum.dense != nullptr ? *sum.dense : Tensor());
      return gradients;
    });
  }

  Goal& goal_;
  bool retain_graph_;
  std::map<XLink*, ResultGradient, NewestFirst,
           detail::Recycling<std::pair<XLink* const, ResultGradient>>>
      pending_;
  std::vector<GradientSum> sums_;
  /// Leaves with hooks, and their gradients, which wait for the end of the pass.
  std::list<std::pair<Tensor, Tensor>> hooked_;
  std::map<const void*, Tensor*> hooked_sums_;
};

}  // namespace

void backward(const Tensor& result, const BackwardOptions& options) {
  AllLeaves goal(result);
  Pass(goal, options.retain_graph).run(result, options.upstream);
}

Tensors grad(const Tensor& result, const Tensors& inputs, const BackwardOptions& options) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    WEFT_CHECK(inputs[i].requires_grad(), "grad: input {} does not require a gradient", i);
  }
  Chosen goal(result, inputs);
  Pass(goal, options.retain_graph).run(result, options.upstream);
  Tensors gradients = goal.gradients();
  for (Tensor& gradient : gradients) {
    gradient = detach(gradient);
    if (grad_enabled()) XLink::attach(gradient, {.name = gradient_link, .inputs = {Tensor()}}, {});
  }
  return gradients;
}

}  // namespace weft
