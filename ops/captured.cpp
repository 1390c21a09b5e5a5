#include <weft/core/capture.h>
#include <weft/ops/captured.h>
#include <weft/ops/support.h>

#include <optional>

namespace weft {
namespace {

/// All that the recorded kernels depend on.
std::vector<int64_t> key_of(const Tensors& inputs) {
  std::vector<int64_t> key = {grad_enabled(), training()};
  for (const Tensor& input : inputs) {
    key.push_back(input.defined());
    if (!input.defined()) continue;
    key.insert(key.end(), {static_cast<int64_t>(input.dtype()), input.rank()});
    key.insert(key.end(), input.shape().begin(), input.shape().end());
  }
  return key;
}

/// Undefined tensors stay undefined.
template <class Function>
Tensors each(const Tensors& tensors, const Function& function) {
  Tensors results;
  for (const Tensor& x : tensors) results.push_back(x.defined() ? function(x) : x);
  return results;
}

/// A graph works on fixed addresses, so inputs and results are copied in and out.
struct Record {
  Tensors inputs, results;
  Capture capture;
};

}  // namespace

struct Captured::State {
  /// What all the records of one device share.
  struct Workspace {
    MemoryPool pool;
    std::map<std::vector<int64_t>, std::optional<Record>> records{};
  };

  std::function<Tensors(const Tensors&)> function;
  std::map<int, Workspace> workspaces{};

  Workspace& workspace_on(Device device) {
    if (!workspaces.contains(device.index))
      workspaces.emplace(device.index,
                         Workspace{MemoryPool({.device = device, .for_captures = true})});
    return workspaces.at(device.index);
  }

  /// Each shape is then recorded again when it next comes.
  void replace_pool(Device device) {
    auto& [pool, records] = workspace_on(device);
    pool = MemoryPool({.device = device, .for_captures = true});
    for (auto& [key, record] : records) record.reset();
  }

  Tensors run(const Tensors& inputs) const {
    const auto before = versions_of(inputs);
    Tensors results = each(function(inputs), detach);
    WEFT_CHECK(versions_of(inputs) == before,
               "Captured: the function changed one of its inputs in place");
    return results;
  }

  /// The first run for a shape makes what lasts: an optimiser's moments, and the libraries' plans.
  /// It works in the records' memory, so that a step's activations are reserved only once.
  Tensors rehearse(const Tensors& inputs, const MemoryPool& pool) const {
    const auto in_pool = [&] {
      const UsePool use(pool);
      return run(inputs);
    };
    return each(in_pool(), launch::clone);
  }

  Record record(const Tensors& given, const MemoryPool& pool) const {
    const auto lasting = [](const Tensor& like) {
      return empty(like.shape(), {like.dtype(), like.device(), &default_pool(like.device())});
    };
    const Tensors inputs = each(given, lasting);
    Tensors results;
    Capture capture(pool, [&] {
      results = each(run(inputs), [&](const Tensor& result) {
        WEFT_CHECK(result.device() == pool.device(), "Captured: a result is on {}, not {}",
                   result.device(), pool.device());
        Tensor copy = lasting(result);
        launch::copy(copy, result);
        return copy;
      });
    });
    return {inputs, std::move(results), std::move(capture)};
  }
};

Captured::Captured(std::function<Tensors(const Tensors&)> function)
    : state_(std::make_shared<State>(State{std::move(function)})) {}

Tensors Captured::operator()(const Tensors& inputs) const {
  WEFT_CHECK(!inputs.empty() && inputs.front().defined(),
             "Captured: needs a first input, to tell the device");
  const Device device = inputs.front().device();
  for (const Tensor& input : inputs) {
    WEFT_CHECK(!input.defined() || input.device() == device,
               "Captured: the inputs are on {} and on {}", device, input.device());
    WEFT_CHECK(!needs_grad(input), "Captured: an input requires a gradient; detach it");
  }
  if (!device.is_gpu() || Capture::active(device) != nullptr) return state_->run(inputs);

  // A tensor that an earlier call left in the pool lies where replays would write.
  if (state_->workspace_on(device).pool.stats().in_use > 0) state_->replace_pool(device);
  auto& [pool, records] = state_->workspace_on(device);
  std::vector<int64_t> key = key_of(inputs);
  const auto found = records.find(key);
  if (found == records.end()) {
    Tensors results = state_->rehearse(inputs, pool);
    if (records.size() < most_records) records.try_emplace(std::move(key));
    return results;
  }
  std::optional<Record>& known = found->second;
  Record& record = known ? *known : known.emplace(state_->record(inputs, pool));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].defined()) launch::copy(record.inputs[i], inputs[i]);
  }
  record.capture.run();
  return each(record.results, launch::clone);
}

}  // namespace weft
