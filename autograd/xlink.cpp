#include <weft/autograd/xlink.h>
#include <weft/core/check.h>

#include <algorithm>
#include <atomic>

namespace weft {
namespace {

std::atomic<std::uint64_t> links_made = 0;

/// Links waiting for the outermost destructor on this thread, which frees them in a loop.
thread_local std::vector<std::shared_ptr<XLink>>* doomed_links = nullptr;

}  // namespace

XLink::XLink(const Tensor& result, const Description& description, Function backward)
    : name_(description.name),
      sequence_(++links_made),
      parameters_(description.parameters),
      backward_(std::move(backward)) {
  inputs_.reserve(description.inputs.size());
  for (const Tensor& input : description.inputs) {
    Input& edge = inputs_.emplace_back();
    if (!input.defined()) continue;
    edge.shape = input.shape();
    edge.options = input.options();
    edge.link = input.link();
    if (input.requires_grad() && !edge.link) edge.leaf = input;
  }
  for (const Tensor& tensor : description.saved) {
    // The result will own this link, so saving the result itself would be a cycle.
    saved_.push_back(
        {tensor.is(result) ? detach(tensor) : tensor, tensor.defined() ? tensor.version() : 0});
  }
}

XLink::~XLink() {
  saved_.clear();  // first, while inputs_ still holds the links that these tensors hold
  std::vector<std::shared_ptr<XLink>> doomed;
  const bool outermost = doomed_links == nullptr;
  if (outermost) doomed_links = &doomed;
  for (Input& input : inputs_) {
    if (input.link) doomed_links->push_back(std::move(input.link));
  }
  if (!outermost) return;
  while (!doomed.empty()) {
    const std::shared_ptr<XLink> last = std::move(doomed.back());
    doomed.pop_back();
  }
  doomed_links = nullptr;
}

double XLink::parameter(std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  WEFT_CHECK(found != parameters_.end(), "{} has no parameter named {}", name_, name);
  return found->value;
}

void check_history(std::string_view op, const Tensor& x) {
  WEFT_CHECK(!x.has_outdated_history(),
             "{}: an op has written over the input of shape {} through another view, so its "
             "gradient would be wrong; use that op's result, or detach the input",
             op, x.shape());
}

void XLink::check_saved() const {
  WEFT_CHECK(!saved_freed_,
             "backward: an earlier backward pass has freed the tensors that {} saved; run the "
             "forward pass again, or add the losses up and run backward once",
             name_);
  for (const auto& [tensor, version] : saved_) {
    WEFT_CHECK(!tensor.defined() || tensor.version() == version,
               "backward: a tensor of shape {} that {} saved has since been changed in place",
               tensor.shape(), name_);
  }
}

}  // namespace weft
