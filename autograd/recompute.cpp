#include <weft/autograd/observer.h>
#include <weft/autograd/recompute.h>
#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/random_position.h>
#include <weft/core/storage.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace weft {
namespace {

thread_local bool running_again = false;

/// One reading of a tensor that a block has not made.
struct Source {
  std::weak_ptr<const Storage> storage;
  std::uint64_t version;
  int64_t offset;
  Strides strides;
  std::string reader;

  bool is_same(const Source& other) const {
    return storage.lock() == other.storage.lock() && offset == other.offset &&
           strides == other.strides;
  }
};

/// One run of a block.
class Run : OpObserver {
 public:
  Run(std::uint64_t block, bool again)
      : OpObserver(true),
        outer_block_(std::exchange(Storage::current_block, block)),
        outer_again_(std::exchange(running_again, again)) {}
  ~Run() override {
    Storage::current_block = outer_block_;
    running_again = outer_again_;
  }

  std::vector<Source> sources;

 private:
  void before(const OpCall& call) override {
    for (const Tensor* input : call.inputs) {
      if (!is_given(input) || input->storage().made_in_block == Storage::current_block) continue;
      sources.push_back({input->storage().weak_from_this(), input->version(), input->offset(),
                         input->strides(), std::string(call.name)});
    }
  }
  void after(const OpCall&, const Tensors&) override {}

  std::uint64_t outer_block_;
  bool outer_again_;
};

/// The links of a block's first run all hold this, and have no saved tensors until one is needed.
class Recomputation {
 public:
  Recomputation(std::function<Tensor()> block, Device device)
      : block_(std::move(block)), random_(random_state(device)) {}

  static Tensor run_first(const std::shared_ptr<Recomputation>& self) {
    Run run(self->id_, false);
    const auto refill = std::make_shared<std::function<void()>>([self] { self->run_again(); });
    const XLink::Listener listener([&](const std::shared_ptr<XLink>& link) {
      self->links_.emplace_back(link);
      link->drop_saved(refill);
    });
    Tensor result = self->block_();
    self->sources_ = std::move(run.sources);
    return result;
  }

 private:
  static void check_source(bool holds, const Source& source,
                           std::string_view change = "replaced; pass it as an argument") {
    WEFT_CHECK(holds, "backward: a tensor that {} read in a recomputed block has since been {}",
               source.reader, change);
  }

  void run_again() const {
    for (const Source& source : sources_) {
      const auto alive = source.storage.lock();
      check_source(alive != nullptr, source);
      check_source(alive->version == source.version, source, "changed in place");
    }
    const UseDevice device(default_device_);
    const UseModes modes({.grad_enabled = true, .training = training_});
    const RandomScope random = RandomScope::repeating(random_);
    std::vector<std::shared_ptr<XLink>> twins;
    Run run(id_, true);
    {
      const XLink::Listener listener(
          [&](const std::shared_ptr<XLink>& link) { twins.push_back(link); });
      block_();
    }
    constexpr const char* differs = "backward: a recomputed block did not run the same ops again";
    WEFT_CHECK(twins.size() == links_.size(), "{}", differs);
    // What the first run alone read, to fill a cache, is passed over.
    auto earlier = sources_.begin();
    for (const Source& source : run.sources) {
      earlier = std::find_if(earlier, sources_.end(),
                             [&](const Source& other) { return source.is_same(other); });
      check_source(earlier != sources_.end(), source);
      ++earlier;
    }
    for (std::size_t i = 0; i < twins.size(); ++i) {
      const auto link = links_[i].lock();
      WEFT_CHECK(!link || link->take_saved_from(*twins[i]), "{}: {} differs", differs,
                 link->name());
    }
  }

  static inline std::atomic<std::uint64_t> made_ = 0;

  std::uint64_t id_ = ++made_;
  std::function<Tensor()> block_;
  RandomState random_;
  bool training_ = training();
  Device default_device_ = default_device();
  std::vector<std::weak_ptr<XLink>> links_;
  std::vector<Source> sources_;
};

}  // namespace

bool detail::is_running_again() { return running_again; }

Tensor detail::recompute(std::function<Tensor()> block, Device device) {
  // A block inside another is run again with that one.
  if (!grad_enabled() || XLink::Listener::is_active()) return block();
  return Recomputation::run_first(std::make_shared<Recomputation>(std::move(block), device));
}

}  // namespace weft
