#include <weft/autograd/observer.h>
#include <weft/autograd/recompute.h>
#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/random_position.h>
#include <weft/core/storage.h>

#include <map>

namespace weft {
namespace {

/// What a block reads that it has not made.
struct Source {
  std::weak_ptr<const Storage> storage;
  std::uint64_t version;
  std::string reader;
};

class SourceFinder : OpObserver {
 public:
  SourceFinder() = default;

  /// Those that outlive the block.
  std::vector<Source> sources() const {
    std::vector<Source> found;
    for (const auto& [storage, source] : seen_) {
      if (source && !storage.expired()) found.push_back(*source);
    }
    return found;
  }

 private:
  void before(const OpCall& call) override {
    for (const Tensor* input : call.inputs) {
      if (input == nullptr || !input->defined()) continue;
      const std::weak_ptr<const Storage> storage = input->storage().weak_from_this();
      seen_.try_emplace(storage, Source{storage, input->version(), std::string(call.name)});
    }
  }

  void after(const OpCall&, const Tensors& results) override {
    for (const Tensor& result : results) seen_.try_emplace(result.storage().weak_from_this());
  }

  std::map<std::weak_ptr<const Storage>, std::optional<Source>, std::owner_less<>> seen_;
};

/// The links of a block's first run all hold this, and have no saved tensors until one is needed.
class Recomputation {
 public:
  Recomputation(std::function<Tensor()> block, Device device)
      : block_(std::move(block)), random_(random_state(device)) {}

  static Tensor run_first(const std::shared_ptr<Recomputation>& self) {
    const SourceFinder finder;
    const auto refill = std::make_shared<std::function<void()>>([self] { self->run_again(); });
    const XLink::Listener listener([&](const std::shared_ptr<XLink>& link) {
      self->links_.emplace_back(link);
      link->drop_saved(refill);
    });
    Tensor result = self->block_();
    self->sources_ = finder.sources();
    return result;
  }

 private:
  void run_again() const {
    for (const auto& [storage, version, reader] : sources_) {
      const auto alive = storage.lock();
      WEFT_CHECK(alive && alive->version == version,
                 "backward: a tensor that {} read in a recomputed block has since been {}", reader,
                 alive ? "changed in place" : "replaced; pass it as an argument");
    }
    const UseDevice device(default_device_);
    const UseModes modes({.grad_enabled = true, .training = training_});
    const RandomScope random = RandomScope::repeating(random_);
    std::vector<std::shared_ptr<XLink>> twins;
    {
      const XLink::Listener listener(
          [&](const std::shared_ptr<XLink>& link) { twins.push_back(link); });
      block_();
    }
    constexpr const char* differs = "backward: a recomputed block did not run the same ops again";
    WEFT_CHECK(twins.size() == links_.size(), "{}", differs);
    for (std::size_t i = 0; i < twins.size(); ++i) {
      const auto link = links_[i].lock();
      WEFT_CHECK(!link || link->take_saved_from(*twins[i]), "{}: {} differs", differs,
                 link->name());
    }
  }

  std::function<Tensor()> block_;
  RandomState random_;
  bool training_ = training();
  Device default_device_ = default_device();
  std::vector<std::weak_ptr<XLink>> links_;
  std::vector<Source> sources_;
};

}  // namespace

Tensor detail::recompute(std::function<Tensor()> block, Device device) {
  // A block inside another is run again with that one.
  if (!grad_enabled() || XLink::Listener::is_active()) return block();
  return Recomputation::run_first(std::make_shared<Recomputation>(std::move(block), device));
}

}  // namespace weft
