#include <weft/core/capture.h>
#include <weft/ops/captured.h>
#include <weft/ops/support.h>

#include <optional>

namespace weft {
namespace {

using Tensors = Captured::Tensors;

/// All that the recorded kernels depend on.
std::vector<int64_t> key_of(const Tensors& inputs) {
  std::vector<int64_t> key = {grad_enabled(), training()};
  for (const Tensor& input : inputs) {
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
    Tensor turn;  ///< each replay counts as writing this, so that no two use the pool at once
    std::map<std::vector<int64_t>, std::optional<Record>> records{};
  };

  std::function<Tensors(const Tensors&)> function;
  std::map<int, Workspace> workspaces{};

  Workspace& workspace_on(Device device) {
    if (const auto found = workspaces.find(device.index); found != workspaces.end())
      return found->second;
    Workspace made{MemoryPool({.device = device, .for_captures = true}),
                   empty({}, {DType::F32, device, &default_pool(device)})};
    return workspaces.emplace(device.index, std::move(made)).first->second;
  }

  Tensors run(const Tensors& inputs) const {
    const auto versions = [&] {
      std::vector<std::uint64_t> all;
      for (const Tensor& input : inputs) all.push_back(input.version());
      return all;
    };
    const auto before = versions();
    Tensors results = each(function(inputs), detach);
    WEFT_CHECK(versions() == before, "Captured: the function changed one of its inputs in place");
    return results;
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
  WEFT_CHECK(!inputs.empty(), "Captured: needs an input, to tell the device");
  const Device device = inputs.front().device();
  for (const Tensor& input : inputs) {
    WEFT_CHECK(input.device() == device, "Captured: the inputs are on {} and on {}", device,
               input.device());
    WEFT_CHECK(!needs_grad(input), "Captured: an input requires a gradient; detach it");
  }
  if (device == Device::cpu() || Capture::active(device) != nullptr) return state_->run(inputs);

  auto& [pool, turn, records] = state_->workspace_on(device);
  std::vector<int64_t> key = key_of(inputs);
  const auto found = records.find(key);
  if (found == records.end()) {
    // The first run makes what lasts: an optimiser's moments, and the libraries' plans.
    Tensors results = state_->run(inputs);
    if (records.size() < most_records) records.try_emplace(std::move(key));
    return results;
  }
  std::optional<Record>& known = found->second;
  const Record& record = known ? *known : known.emplace(state_->record(inputs, pool));
  for (std::size_t i = 0; i < inputs.size(); ++i) launch::copy(record.inputs[i], inputs[i]);
  turn.mutable_bytes();
  record.capture.run();
  return each(record.results, launch::clone);
}

}  // namespace weft
