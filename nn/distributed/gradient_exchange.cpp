#include <weft/autograd/leaf_listener.h>
#include <weft/core/check.h>
#include <weft/core/memory_pool.h>
#include <weft/core/rounding.h>
#include <weft/device/launch.h>
#include <weft/nn/distributed/gradient_exchange.h>
#include <weft/nn/distributed/transport.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>

namespace weft {
namespace {

/// Kernels expect a gradient to start as a pool's block does. What lies in the gaps is never used.
int64_t aligned(int64_t offset) {
  constexpr int64_t unit = MemoryPool::alignment / sizeof(float);
  return round_up(offset, unit);
}

/// Passes events on one at a time, and none once closed: a sum may outlast a step that throws.
class Trace {
 public:
  explicit Trace(std::function<void(const ExchangeEvent&)> receiver)
      : receiver_(std::move(receiver)) {}

  void tell(const ExchangeEvent& event) {
    const std::scoped_lock lock(mutex_);
    if (receiver_) receiver_(event);
  }
  void close() {
    const std::scoped_lock lock(mutex_);
    receiver_ = nullptr;
  }

 private:
  std::mutex mutex_;
  std::function<void(const ExchangeEvent&)> receiver_;
};

/// One step's exchange. The ranks agree on its buckets as backward begins, from this step's graphs
/// alone. So they follow the order in which gradients are finished, and a resumed run has the same.
class Round final : LeafListener {
 public:
  Round(const Ranks& ranks, const Params& params, const ExchangeOptions& options)
      : ranks_(ranks),
        bucket_bytes_(options.bucket_bytes),
        trace_(std::make_shared<Trace>(options.trace)),
        stored_(params.root().options()) {
    stored_.dtype = compute_dtype(stored_.dtype);
    for (const auto& [name, parameter] : params.named()) {
      index_of_[parameter.identity()] = entries_.size();
      entries_.push_back({name, parameter});
    }
  }
  ~Round() override { trace_->close(); }

  void run(const std::function<void()>& last_backward) {
    last_backward();
    trace_->tell({ExchangeEvent::Kind::BackwardEnded});
    if (!is_planned_) plan();
    while (started_ < buckets_.size()) start_next();

    std::vector<double> contributors;
    for (const Entry& entry : entries_) {
      WEFT_CHECK(!entry.parameter.grad().defined(),
                 "sum_during: {} got a gradient from a second backward pass; run all but the last "
                 "pass before this call",
                 entry.name);
      contributors.push_back(entry.has_contributed ? 1 : 0);
    }
    ranks_.sum(contributors);
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (contributors[i] > 0) entries_[i].parameter.grad_slot() = std::move(entries_[i].sum);
    }
  }

 private:
  struct Entry {
    std::string_view name;
    Tensor parameter;
    /// Its place among the gradients that the pass has yet to finish, from 1; or 0.
    double turn = 0;
    bool has_contributed = false;
    Tensor sum{};
  };

  struct Bucket {
    std::vector<Entry*> entries{};
    int64_t numel = 0;
  };

  Entry* entry_of(const Tensor& leaf) {
    const auto found = index_of_.find(leaf.identity());
    return found == index_of_.end() ? nullptr : &entries_[found->second];
  }

  void before_pass(const Tensors& leaves) override {
    if (is_planned_) return;
    double turn = 0;
    for (const Tensor& leaf : leaves) {
      if (Entry* entry = entry_of(leaf)) entry->turn = ++turn;
    }
    if (turn > 0) plan();
  }

  void finished(const Tensor& leaf) override {
    if (Entry* entry = entry_of(leaf)) entry->turn = 0;
    const auto is_ready = [](const Entry* entry) { return entry->turn == 0; };
    while (started_ < buckets_.size() && std::ranges::all_of(buckets_[started_].entries, is_ready))
      start_next();
  }

  /// Those that some rank may have a gradient for, by their mean turn on such ranks.
  std::vector<Entry*> agreed_order() {
    std::vector<double> votes(2 * entries_.size());
    const std::span turns = std::span(votes).first(entries_.size());
    const std::span voters = std::span(votes).last(entries_.size());
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      turns[i] = entries_[i].turn;
      voters[i] = turns[i] > 0 || entries_[i].parameter.grad().defined() ? 1 : 0;
    }
    ranks_.sum(votes);
    std::vector<std::pair<double, Entry*>> ranked;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (voters[i] > 0) ranked.emplace_back(turns[i] / voters[i], &entries_[i]);
    }
    std::ranges::sort(ranked);
    std::vector<Entry*> order;
    order.reserve(ranked.size());
    for (const auto& [turn, entry] : ranked) order.push_back(entry);
    return order;
  }

  void plan() {
    is_planned_ = true;
    const std::vector<Entry*> order = agreed_order();
    std::size_t limit = bucket_bytes_;
    if (limit == 0) {
      for (const Entry* entry : order) limit += bytes_of(entry->parameter.numel());
      limit = std::clamp<std::size_t>(limit / 8, 1 << 20, 32 << 20);
    }
    for (Entry* entry : order) {
      const int64_t numel = entry->parameter.numel();
      if (buckets_.empty() || bytes_of(aligned(buckets_.back().numel) + numel) > limit)
        buckets_.emplace_back();
      Bucket& bucket = buckets_.back();
      bucket.entries.push_back(entry);
      bucket.numel = aligned(bucket.numel) + numel;
    }
  }

  /// Takes the gradients from their parameters, and lays them end to end.
  Tensor gather(const Bucket& bucket) const {
    Tensor values;
    int64_t offset = 0;
    for (Entry* entry : bucket.entries) {
      Tensor gradient = std::exchange(entry->parameter.grad_slot(), {});
      entry->has_contributed = gradient.defined();
      if (bucket.entries.size() == 1 && gradient.defined() && gradient.is_own_block())
        return entry->sum = std::move(gradient);
      if (!values.defined()) values = empty({bucket.numel}, stored_);
      const Shape& shape = entry->parameter.shape();
      entry->sum = values.view(shape, packed_strides(shape), offset);
      gradient.defined() ? launch::copy(entry->sum, gradient) : launch::fill(entry->sum, 0);
      offset = aligned(offset + shape.numel());
    }
    return values;
  }

  void start_next() {
    const std::size_t bucket = started_++;
    const Tensor values = gather(buckets_[bucket]);
    const std::size_t bytes = bytes_of(values.numel());
    trace_->tell({ExchangeEvent::Kind::Started, bucket, bytes});
    ranks_.transport().start_sum(values, [trace = trace_, bucket, bytes] {
      trace->tell({ExchangeEvent::Kind::Summed, bucket, bytes});
    });
  }

  std::size_t bytes_of(int64_t numel) const { return numel * size_of(stored_.dtype); }

  const Ranks& ranks_;
  std::size_t bucket_bytes_;
  std::shared_ptr<Trace> trace_;
  TensorOptions stored_;
  std::vector<Entry> entries_;
  std::unordered_map<const void*, std::size_t> index_of_;
  std::vector<Bucket> buckets_;
  std::size_t started_ = 0;
  bool is_planned_ = false;
};

}  // namespace

void GradientExchange::sum_during(const std::function<void()>& last_backward) {
  if (ranks_.count() == 1) return last_backward();
  Round(ranks_, params_, options_).run(last_backward);
}

}  // namespace weft
