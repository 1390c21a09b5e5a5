// What all optimisers share: clipping, groups, schedules, f32 masters and skipping a bad step.
#pragma once

#include <weft/device/kernels/optimizer.h>
#include <weft/nn/optim/schedule.h>
#include <weft/nn/params/params.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace weft {

/// Settings for some of the parameters. A parameter belongs to the first group that names it.
struct ParamGroup {
  /// Each must match some parameter.
  NamePatterns names{};
  /// Multiplies the learning rate.
  double lr_scale = 1;
  std::optional<double> weight_decay{};
};

struct OptimizerOptions {
  Schedule lr = 1e-3;
  double weight_decay = 0;
  /// Gradients are scaled down so that their joint norm is at most this; 0 for no limit.
  double clip = 0;
  /// Parameters that do not decay, whatever their group.
  NamePatterns no_decay{};
  std::vector<ParamGroup> groups{};

  /// From another optimiser's options, which have members of the same names.
  template <class Options>
  static OptimizerOptions of(const Options& options) {
    return {options.lr, options.weight_decay, options.clip, options.no_decay, options.groups};
  }
};

/// One parameter's turn in a step, for an update that is written in tensor ops. All is in f32, or
/// in f64 for such parameters. Assign new tensors; change none in place.
struct Update {
  std::string name;
  /// To be given the new values.
  Tensor value;
  /// After clipping.
  Tensor gradient;
  /// The learning rate, with the group's factor. A tensor, so that a replayed step sees it change.
  Tensor rate;
  double weight_decay;
  std::map<std::string, Tensor> states{};

  /// What the last step left under this key; at first zeros, in the parameter's shape or in this
  /// one.
  Tensor& state(const std::string& key, const std::optional<Shape>& shape = {});
};

/// A copy is another handle to the same optimiser. Its state goes in the pool that is current when
/// it is made, not in one that a step may run under.
class Optimizer {
 public:
  using Rule = std::function<void(Update&)>;

  /// An optimiser of one's own.
  Optimizer(Params params, OptimizerOptions options, Rule rule);

  /// Updates each parameter that has a gradient, and consumes the gradients. If they hold a NaN or
  /// an infinity, the parameters and the state stay as they are.
  void step();

  const Params& params() const;
  int64_t steps() const;
  /// The learning rate at the last step.
  double rate() const;
  /// The gradients' norm at the last step, before clipping: one f64 on the parameters' device.
  Tensor gradient_norm() const;
  /// The rule and its constants, in words.
  std::string description() const;

  /// All but the parameters that the next step depends on: "steps", and each parameter's tensors
  /// as "NAME/KEY".
  NamedTensors state() const;
  /// Replaces the state with one that `state` gave. Steps that were captured before are then stale.
  void restore(const StoredTensors& state);

 protected:
  using Choice = std::function<bool(const std::string& name, const Tensor& parameter)>;

  /// The kernel updates all the parameters but those that `takes_rule` picks.
  Optimizer(std::string name, Params params, OptimizerOptions options, UpdateRule kernel,
            Choice takes_rule = {}, Rule rule = {});

 private:
  struct State;

  std::shared_ptr<State> state_;
};

}  // namespace weft
