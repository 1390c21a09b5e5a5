#include <weft/autograd/xlink.h>
#include <weft/core/check.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace weft {
namespace {

std::atomic<std::uint64_t> links_made = 0;

/// Links waiting for the outermost destructor on this thread, which frees them in a loop.
thread_local XLink::List<std::shared_ptr<XLink>>* doomed_links = nullptr;

thread_local XLink::Listener* listener = nullptr;

}  // namespace

XLink::Input::Input(const Tensor& x)
    : link(x.defined() ? x.link() : nullptr),
      leaf(x.requires_grad() && !link ? x : Tensor()),
      shape(x.defined() ? x.shape() : Shape()),
      options(x.defined() ? x.options() : TensorOptions()) {}

XLink::Listener::Listener(std::function<void(const std::shared_ptr<XLink>&)> on_link)
    : on_link_(std::move(on_link)), outer_(std::exchange(listener, this)) {}

XLink::Listener::~Listener() { listener = outer_; }

bool XLink::Listener::is_active() { return listener != nullptr; }

void XLink::attach(const Tensor& result, const Description& description, Function backward) {
  result.set_link(detail::make_recycled<XLink>(result, description, std::move(backward)));
  if (listener != nullptr) listener->on_link_(result.link());
}

XLink::XLink(const Tensor& result, const Description& description, Function backward)
    : name_(description.name),
      sequence_(++links_made),
      parameters_(description.parameters),
      backward_(std::move(backward)) {
  inputs_.reserve(description.inputs.size());
  for (std::size_t i = 0; i < description.inputs.size(); ++i)
    inputs_.emplace_back(description.inputs[i]);
  is_view_ =
      description.inputs[0].defined() && &description.inputs[0].storage() == &result.storage();
  saved_.reserve(description.saved.size());
  for (std::size_t i = 0; i < description.saved.size(); ++i) {
    const Tensor& tensor = description.saved[i];
    // The result will own this link, so saving the result itself would be a cycle.
    saved_.push_back(
        {tensor.is(result) ? detach(tensor) : tensor, tensor.defined() ? tensor.version() : 0});
  }
}

XLink::~XLink() {
  XLink::List<std::shared_ptr<XLink>> doomed;
  const bool outermost = doomed_links == nullptr;
  if (outermost) doomed_links = &doomed;
  // First, while inputs_ still holds the links that the tensors in these hold.
  saved_.clear();
  refill_.reset();
  backward_ = nullptr;
  hooks_.clear();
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

void XLink::drop_saved(const std::shared_ptr<std::function<void()>>& refill) {
  for (Saved& saved : saved_) {
    if (std::exchange(saved.tensor, {}).defined()) refill_ = refill;
  }
}

bool XLink::take_saved_from(const XLink& twin) {
  if (twin.name_ != name_ ||
      !std::ranges::equal(twin.inputs_, inputs_, {}, &Input::shape, &Input::shape))
    return false;
  if (!std::exchange(refill_, nullptr)) return true;
  saved_ = twin.saved_;
  for (Saved& saved : saved_) {
    if (saved.tensor.defined()) saved.tensor = detach(saved.tensor);  // from the twin's graph
  }
  return true;
}

void XLink::refill_saved() {
  if (const auto refill = refill_) (*refill)();
}

std::vector<std::uint64_t> versions_of(const Tensors& tensors) {
  std::vector<std::uint64_t> versions;
  for (const Tensor& x : tensors) versions.push_back(x.defined() ? x.version() : 0);
  return versions;
}

void check_history(std::string_view op, const Tensor& x) {
  WEFT_CHECK(!x.has_outdated_history(),
             "{}: an op has written over the input of shape {} through another view, so its "
             "gradient would be wrong; use that op's result, give copy_into the whole tensor and a "
             "place in it, or detach the input",
             op, x.shape());
}

void XLink::check_saved() const {
  WEFT_CHECK(!saved_freed_,
             "backward: an earlier backward pass has freed the tensors that {} saved; give that "
             "pass {{.retain_graph = true}}, or add the losses up and run backward once",
             name_);
  for (const auto& [tensor, version] : saved_) {
    WEFT_CHECK(!tensor.defined() || tensor.version() == version,
               "backward: a tensor of shape {} that {} saved has since been changed in place",
               tensor.shape(), name_);
  }
}

}  // namespace weft
