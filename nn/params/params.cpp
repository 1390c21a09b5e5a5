#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/core/each_run.h>
#include <weft/core/fingerprint.h>
#include <weft/core/storage.h>
#include <weft/device/launch.h>
#include <weft/nn/params/manifest.h>
#include <weft/nn/params/params.h>
#include <weft/ops/choice.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/in_place.h>
#include <weft/ops/laid_out.h>
#include <weft/ops/reduce.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <atomic>
#include <cmath>

namespace weft {
namespace {

/// A parameter and its master agree while their versions do.
void assign(const Tensor& parameter, const Tensor& master, const Tensor& values) {
  const NoGrad no_grad;
  copy_into(master, values);
  if (parameter.is(master)) return;
  copy_into(parameter, master);
  master.storage().version = parameter.version();
}

void reconcile(const Tensor& parameter, const Tensor& master) {
  if (master.version() == parameter.version()) return;
  const std::uint64_t newer = std::max(master.version(), parameter.version());
  const bool from_master = master.version() == newer;
  // One write to each, so that a replay, which adds up writes, leaves the right one ahead.
  void* values = master.mutable_bytes();
  if (from_master) {
    launch::copy(parameter, master);
  } else {
    launch::on(master).optimizer.reconcile(
        {parameter.dtype(), parameter.numel(), parameter.mutable_bytes(), values});
  }
  master.storage().version = parameter.storage().version = newer;
}

/// Anything but a matrix may hold an infinity, as a mask does.
bool can_serve(const Tensor& parameter) {
  if (const LaidOut* matrix = LaidOut::of(parameter)) return matrix->is_finite();
  return parameter.numel() == 0 || parameter.device() == Device::meta() ||
         !std::isnan(max(parameter).item<double>());
}

/// What opened parameters consult on use. It holds no tensor, so that they can hold it.
struct Origin {
  Manifest manifest;
  std::optional<StoredTensors> file;
  std::atomic<bool> checked = false;

  void check() {
    if (checked || !file) return;
    manifest.check(*file);
    checked = true;
  }
};

}  // namespace

struct Params::State {
  ParamsOptions options;
  std::map<std::string, Tensor> tensors, masters;
  /// Storage::laid_out tells this only once a matrix has its values, which a pack may bring later.
  std::set<std::string> to_lay_out;
  std::set<std::string> read_from_file;
  std::shared_ptr<Origin> origin = std::make_shared<Origin>();

  Tensors matching(std::string_view what, const NamePatterns& patterns) const {
    check_each_matches(what, patterns, tensors);
    Tensors found;
    for (const auto& [name, parameter] : tensors) {
      if (matches_any(patterns, name)) found.push_back(parameter);
    }
    return found;
  }

  /// Errors name `user`, the name that was to refer to it.
  const std::string& name_of(const Tensor& parameter, const std::string& user) const {
    const auto found = std::ranges::find_if(
        tensors, [&](const auto& entry) { return entry.second.is(parameter); });
    WEFT_CHECK(found != tensors.end(), "cannot tie {} to a tensor that is not a parameter", user);
    return found->first;
  }

  void set(const std::string& name, const Tensor& parameter, const Tensor& values) const {
    if (!to_lay_out.contains(name)) return assign(parameter, masters.at(name), values);
    LaidOut::assign(parameter, values, options.serving == Serving::Int8);
  }

  /// Reads a parameter's values, and returns what writes them to it. Empty if the file lacks them.
  std::function<void()> read(const StoredTensors& file, const std::string& name,
                             const Tensor& parameter) const {
    const auto entry = file.entries.find(name);
    if (entry != file.entries.end() && entry->second.read_int8 && to_lay_out.contains(name) &&
        options.serving != Serving::F32 && entry->second.shape == parameter.shape()) {
      return [parameter, rows = entry->second.read_int8()] {
        LaidOut::assign(parameter, rows.integers.get(), rows.scales);
      };
    }
    const std::optional<Tensor> stored = origin->manifest.read(file, name);
    if (!stored) return {};
    return [this, name, parameter, values = *stored] { set(name, parameter, values); };
  }

  /// Reads what the opened file has. Whatever it lacks is reported, all together, at first use.
  void read_opened(const StoredTensors& file, const std::string& name, const Tensor& parameter) {
    origin->checked = false;
    if (read_from_file.contains(name)) return;
    parameter.storage().before_access = nullptr;
    if (const auto write = read(file, name, parameter)) {
      write();
      read_from_file.insert(name);
      WEFT_CHECK(options.serving == Serving::Off || can_serve(parameter),
                 "{} is damaged: {} holds values that are not finite", file.name, name);
    }
    const LaidOut* matrix = LaidOut::of(parameter);
    (matrix != nullptr ? matrix->before_use : parameter.storage().before_access) =
        [origin = origin] { origin->check(); };
  }
};

Params::Params(const ParamsOptions& options) : state_(std::make_shared<State>()) {
  check_available(options.device);
  WEFT_CHECK(
      options.serving != Serving::Int8 || LaidOut::is_possible({options.dtype, options.device}),
      "int8 needs the CPU and f32, not {} and {}", options.device, options.dtype);
  state_->options = options;
}

Params Params::open(const std::filesystem::path& path, const ParamsOptions& options) {
  return open(StoredTensors::map_weights(path), options);
}

Params Params::open(StoredTensors file, const ParamsOptions& options) {
  Params params(options);
  params.state_->origin->file = std::move(file);
  return params;
}

Scope Params::root() const { return {*this, ""}; }

const std::map<std::string, Tensor>& Params::named() const { return state_->tensors; }

const std::map<std::string, Tensor>& Params::masters() const {
  check();
  if (!is_narrow(state_->options.dtype)) return state_->masters;
  const auto reconcile_all = [state = state_] {
    for (const auto& [name, parameter] : state->tensors)
      reconcile(parameter, state->masters.at(name));
  };
  reconcile_all();
  before_each_replay(state_->options.device, reconcile_all);
  return state_->masters;
}

int64_t Params::numel() const {
  int64_t total = 0;
  for (const auto& [name, tensor] : named()) total += tensor.numel();
  return total;
}

void Params::freeze(const NamePatterns& patterns) const {
  for (const Tensor& parameter : state_->matching("freeze", patterns))
    parameter.require_grad(false).clear_grad();
}

void Params::unfreeze(const NamePatterns& patterns) const {
  for (const Tensor& parameter : state_->matching("unfreeze", patterns)) parameter.require_grad();
}

void Params::check() const { state_->origin->check(); }

std::string Scope::path_to(std::string_view name) const {
  return path_.empty() ? std::string(name) : fmt::format("{}.{}", path_, name);
}

TensorOptions Scope::options() const {
  const ParamsOptions& chosen = params_.state_->options;
  return {chosen.dtype, chosen.device};
}

Tensor Scope::add(std::string_view name, const Tensor& parameter, const Init& init) const {
  Params::State& state = *params_.state_;
  const std::string path = path_to(name);
  const Shape& shape = parameter.shape();
  const TensorOptions exact{compute_dtype(parameter.dtype()), parameter.device()};
  state.origin->manifest.add(path, shape);
  state.masters[path] = is_narrow(parameter.dtype()) ? empty(shape, exact) : parameter;
  if (const auto& file = state.origin->file) {
    state.read_opened(*file, path, parameter);
  } else {
    const RandomScope random({.seed = state.options.seed ^ fingerprint(path)});
    state.set(path, parameter, expand(init(shape, exact), shape));
  }
  return state.tensors[path] = parameter.require_grad(state.options.serving == Serving::Off);
}

Tensor Scope::param(std::string_view name, const Shape& shape, const Init& init) const {
  return add(name, empty(shape, options()), init);
}

Tensor Scope::matrix(std::string_view name, const Shape& shape, const Init& init) const {
  WEFT_CHECK(shape.rank() == 2, "{} must be a matrix, not {}", path_to(name), shape);
  Params::State& state = *params_.state_;
  if (state.options.serving == Serving::Off || !LaidOut::is_possible(options()) ||
      shape.numel() == 0)
    return param(name, shape, init);
  state.to_lay_out.insert(path_to(name));
  return add(name, LaidOut::reserve(shape), init);
}

Tensor Scope::tie(std::string_view name, const Tensor& parameter) const {
  Params::State& state = *params_.state_;
  const std::string& original = state.name_of(parameter, path_to(name));
  state.origin->manifest.add_alias(path_to(name), original);
  if (const auto& file = state.origin->file) state.read_opened(*file, original, parameter);
  return parameter;
}

std::string Scope::pack(std::string_view name, const Tensors& parameters) const {
  Params::State& state = *params_.state_;
  std::vector<std::string> parts;
  for (const Tensor& parameter : parameters)
    parts.push_back(state.name_of(parameter, path_to(name)));
  state.origin->manifest.add_pack(path_to(name), parts);
  if (const auto& file = state.origin->file) {
    for (const std::string& part : parts) state.read_opened(*file, part, state.tensors.at(part));
  }
  return path_to(name);
}

void save(const Params& params, const std::filesystem::path& path, const Metadata& metadata) {
  NamedTensors tensors = params.masters();
  std::set<std::string> as_int8;
  for (const auto& [name, parameter] : params.named()) {
    const LaidOut* laid_out = LaidOut::of(parameter);
    if (laid_out == nullptr || !laid_out->is_int8()) continue;
    const Tensor scales = tensors[name + StoredTensors::scales_ending] = laid_out->scales();
    tensors[name] = round(laid_out->rows() / unsqueeze(where(scales > 0, scales, 1), 1));
    as_int8.insert(name);
  }
  if (as_int8.empty()) tensors = params.state_->origin->manifest.as_stored(tensors);
  save_safetensors(path, tensors, metadata, as_int8);
}

void load(const Params& params, const std::filesystem::path& path) {
  const StoredTensors file = StoredTensors::map_weights(path);
  params.state_->origin->manifest.check(file);
  std::vector<std::function<void()>> writes;  // all are read first, in case one cannot be
  for (const auto& [name, parameter] : params.named())
    writes.push_back(params.state_->read(file, name, parameter));
  for (const auto& write : writes) write();
}

}  // namespace weft
