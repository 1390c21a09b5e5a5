#include <weft/core/capture.h>
#include <weft/core/each_run.h>
#include <weft/nn/optim/optimizer.h>
#include <weft/ops/choice.h>
#include <weft/ops/in_place.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>

namespace weft {

Tensor& Update::state(const std::string& key, const std::optional<Shape>& shape) {
  Tensor& found = states[key];
  if (!found.defined()) found = zeros(shape.value_or(gradient.shape()), gradient.options());
  return found;
}

struct Optimizer::State {
  /// What is kept for a parameter, from its first gradient on.
  struct Entry {
    double rate_scale, weight_decay;
    bool takes_rule;
    std::map<std::string, Tensor> tensors{};
  };

  std::string name;
  Params params;
  OptimizerOptions options;
  UpdateRule kernel;
  Choice takes_rule;
  Rule rule;
  TensorOptions stored = params.root().options();
  MemoryPool pool = current_pool(stored.device);
  Tensor norm = zeros({}, {DType::F64, stored.device});
  std::map<std::string, Entry> entries{};
  int64_t steps = 0;

  Entry& entry_of(const std::string& parameter, const Tensor& master) {
    if (const auto found = entries.find(parameter); found != entries.end()) return found->second;
    Entry entry{1, options.weight_decay, takes_rule && takes_rule(parameter, master)};
    const auto group = std::ranges::find_if(
        options.groups, [&](const ParamGroup& each) { return matches_any(each.names, parameter); });
    if (group != options.groups.end()) {
      entry.rate_scale = group->lr_scale;
      entry.weight_decay = group->weight_decay.value_or(options.weight_decay);
    }
    if (matches_any(options.no_decay, parameter)) entry.weight_decay = 0;
    return entries[parameter] = entry;
  }

  const Tensor& lasting(Entry& entry, const std::string& parameter, const std::string& key,
                        const Shape& shape, DType dtype) {
    Tensor& tensor = entry.tensors[key];
    if (tensor.defined()) return tensor;
    WEFT_CHECK(Capture::active(stored.device) == nullptr,
               "{}: {} got its first gradient while a step was being captured", name, parameter);
    return tensor = zeros(shape, {dtype, stored.device, &pool});
  }

  UpdateSlot slot_of(const std::string& parameter_name, const Tensor& master) {
    const Tensor& parameter = params.named().at(parameter_name);
    Entry& entry = entry_of(parameter_name, master);
    const auto kept = [&](const std::string& key, const Shape& shape, DType dtype) -> void* {
      const Tensor& tensor = lasting(entry, parameter_name, key, shape, dtype);
      WEFT_CHECK(tensor.shape() == shape && tensor.dtype() == dtype,
                 "{}: the restored {} of {} is {} {}, not {} {}", name, key, parameter_name,
                 tensor.dtype(), tensor.shape(), dtype, shape);
      return tensor.mutable_bytes();
    };
    const auto moment = [&](bool needed, const std::string& key) -> void* {
      return needed ? kept(key, master.shape(), master.dtype()) : nullptr;
    };
    return {{master.numel(), parameter.grad().bytes()},
            master.mutable_bytes(),
            moment(kernel.is_adam() || kernel.beta1 > 0, "mean"),
            moment(kernel.is_adam(), "variance"),
            is_narrow(stored.dtype) ? parameter.mutable_bytes() : nullptr,
            static_cast<int64_t*>(kept("updates", {}, DType::I64)),
            entry.rate_scale,
            entry.weight_decay};
  }

  /// Whether the step goes ahead is known only on the device, so the choice is made there.
  void apply_rule(const std::string& parameter_name, const Tensor& master, const Tensor& rate) {
    const Tensor& parameter = params.named().at(parameter_name);
    Entry& entry = entry_of(parameter_name, master);
    Tensor gradient = parameter.grad();
    if (options.clip > 0) gradient *= to(minimum(options.clip / norm, 1), master.dtype());
    Update update{parameter_name,     detach(master),
                  gradient,           to(rate * entry.rate_scale, master.dtype()),
                  entry.weight_decay, entry.tensors};
    rule(update);

    const Tensor goes_ahead = norm < INFINITY;
    // All are worked out first, since a state may be the old value.
    std::vector<std::pair<Tensor, Tensor>> changes;
    const auto change = [&](const std::string& what, const Tensor& old, const Tensor& next) {
      WEFT_CHECK(next.shape() == old.shape() && next.dtype() == old.dtype(),
                 "{}: the rule turned the {} of {} from {} {} into {} {}", name, what,
                 parameter_name, old.dtype(), old.shape(), next.dtype(), next.shape());
      changes.emplace_back(old, where(goes_ahead, next, old));
    };
    change("value", master, update.value);
    for (const auto& [key, next] : update.states)
      change(key, lasting(entry, parameter_name, key, next.shape(), next.dtype()), next);
    for (const auto& [old, next] : changes) copy_into(old, next);
    if (is_narrow(stored.dtype)) copy_into(parameter, master);
  }

  double next_rate() {
    const double value = options.lr(steps + 1);
    WEFT_CHECK(std::isfinite(value) && value >= 0, "{}: the learning rate at step {} is {}", name,
               steps + 1, value);
    ++steps;
    return value;
  }

  void check_no_gradients() const {
    for (const auto& [parameter_name, parameter] : params.named()) {
      WEFT_CHECK(
          !parameter.grad().defined(),
          "{}: {} has a gradient from outside the captured step, which a replay would not add",
          name, parameter_name);
    }
  }
};

Optimizer::Optimizer(Params params, OptimizerOptions options, Rule rule)
    : Optimizer(
          "Optimizer", std::move(params), std::move(options), {UpdateRule::Kind::Sgd, 0},
          [](auto&&...) { return true; }, std::move(rule)) {}

Optimizer::Optimizer(std::string name, Params params, OptimizerOptions options, UpdateRule kernel,
                     Choice takes_rule, Rule rule) {
  for (const double beta : {kernel.beta1, kernel.beta2}) {
    WEFT_CHECK(beta >= 0 && beta < 1,
               "{}: a beta or a momentum must be at least 0 and below 1, not {}", name, beta);
  }
  WEFT_CHECK(!kernel.is_adam() || kernel.epsilon > 0, "{}: epsilon must be above 0, not {}", name,
             kernel.epsilon);
  WEFT_CHECK(options.weight_decay >= 0 && options.clip >= 0,
             "{}: weight_decay ({}) and clip ({}) must be at least 0", name, options.weight_decay,
             options.clip);
  for (const ParamGroup& group : options.groups) {
    WEFT_CHECK(group.lr_scale >= 0 && group.weight_decay.value_or(0) >= 0,
               "{}: a group's lr_scale ({}) and weight_decay ({}) must be at least 0", name,
               group.lr_scale, group.weight_decay.value_or(0));
  }
  state_ = std::make_shared<State>(State{std::move(name), std::move(params), std::move(options),
                                         kernel, std::move(takes_rule), std::move(rule)});
}

void Optimizer::step() {
  State& self = *state_;
  const NoGrad no_grad;
  const Device device = self.stored.device;
  if (self.steps == 0) {  // by now the model has made its parameters
    for (const ParamGroup& group : self.options.groups)
      check_each_matches(self.name, group.names, self.params.named());
  }
  observed(self.name, {}, no_axes, [&] {
    before_each_replay(device, [state = state_] { state->check_no_gradients(); });
    const Tensor rate =
        number_for_each_run(device, [state = state_] { return state->next_rate(); });

    std::vector<GradientSlot> gradients;
    std::vector<UpdateSlot> slots;
    std::map<std::string, Tensor> by_rule;
    for (const auto& [name, master] : self.params.masters()) {
      const Tensor gradient = self.params.named().at(name).grad();
      if (!gradient.defined()) continue;
      gradients.push_back({gradient.numel(), gradient.bytes()});
      if (self.entry_of(name, master).takes_rule) {
        by_rule[name] = master;
      } else {
        slots.push_back(self.slot_of(name, master));
      }
    }
    const OptimizerKernels& kernels = backend(self.stored.device).optimizer;
    kernels.gradient_norm({self.stored.dtype, gradients, self.norm.mutable_data<double>()});
    kernels.update({self.stored.dtype, slots, self.kernel, self.options.clip, rate.data<double>(),
                    self.norm.data<double>()});
    for (const auto& [name, master] : by_rule) self.apply_rule(name, master, rate);
    for (const auto& [name, parameter] : self.params.named()) parameter.clear_grad();
    return self.norm;
  });
}

const Params& Optimizer::params() const { return state_->params; }
int64_t Optimizer::steps() const { return state_->steps; }
double Optimizer::rate() const { return state_->options.lr(state_->steps); }
Tensor Optimizer::gradient_norm() const { return launch::clone(state_->norm); }

std::string Optimizer::description() const {
  const State& self = *state_;
  return fmt::format("{} with betas {} and {}, epsilon {}, decay {} and clip {}", self.name,
                     self.kernel.beta1, self.kernel.beta2, self.kernel.epsilon,
                     self.options.weight_decay, self.options.clip);
}

NamedTensors Optimizer::state() const {
  NamedTensors all = {{"steps", from_values<int64_t>({steps()}, {}, Device::cpu())}};
  for (const auto& [parameter, entry] : state_->entries) {
    for (const auto& [key, tensor] : entry.tensors)
      all[fmt::format("{}/{}", parameter, key)] = tensor;
  }
  return all;
}

void Optimizer::restore(const StoredTensors& state) {
  State& self = *state_;
  const NamedTensors& masters = self.params.masters();
  const auto parameter_in = [](const std::string& name) { return name.substr(0, name.rfind('/')); };
  WEFT_CHECK(state.entries.contains("steps"), "{} holds no optimiser's state", state.name);
  for (const auto& [name, stored] : state.entries) {
    WEFT_CHECK(name == "steps" || masters.contains(parameter_in(name)),
               "{} has {}, which belongs to none of the parameters", state.name, name);
  }
  self.steps = state.entries.at("steps").read().item<int64_t>();
  self.entries.clear();
  for (const auto& [name, stored] : state.entries) {
    if (name == "steps") continue;
    const std::string parameter = parameter_in(name);
    const Tensor values = to(stored.read(), self.stored.device);
    copy_into(self.lasting(self.entry_of(parameter, masters.at(parameter)), parameter,
                           name.substr(name.rfind('/') + 1), values.shape(), values.dtype()),
              values);
  }
}

}  // namespace weft
