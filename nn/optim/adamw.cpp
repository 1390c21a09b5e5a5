#include <fnmatch.h>
#include <weft/core/capture.h>
#include <weft/core/check.h>
#include <weft/core/each_run.h>
#include <weft/device/launch.h>
#include <weft/nn/optim/adamw.h>

#include <algorithm>

namespace weft {

AdamW::AdamW(Params params, AdamWOptions options)
    : params_(std::move(params)),
      options_(std::move(options)),
      pool_(current_pool(params_.root().options().device)),
      norm_(zeros({}, {DType::F64, pool_.device()})) {
  for (const double beta : {options_.beta1, options_.beta2}) {
    WEFT_CHECK(beta >= 0 && beta < 1, "AdamW: a beta must be at least 0 and below 1, not {}", beta);
  }
  WEFT_CHECK(options_.epsilon > 0 && options_.weight_decay >= 0 && options_.clip >= 0,
             "AdamW: epsilon ({}) must be above 0, and weight_decay ({}) and clip ({}) at least 0",
             options_.epsilon, options_.weight_decay, options_.clip);
}

const AdamW::Moments& AdamW::moments_of(const std::string& name, const Tensor& parameter) {
  if (const auto found = moments_.find(name); found != moments_.end()) return found->second;
  WEFT_CHECK(Capture::active(parameter.device()) == nullptr,
             "AdamW: {} got its first gradient while a step was being captured", name);
  const bool decays = std::ranges::none_of(options_.no_decay, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
  return moments_[name] = {zeros(parameter.shape(), parameter.options()),
                           zeros(parameter.shape(), parameter.options()),
                           zeros({}, {DType::I64, parameter.device()}),
                           decays ? options_.weight_decay : 0};
}

void AdamW::step() {
  const auto [dtype, device, pool] = params_.root().options();
  if (Capture::active(device) != nullptr) {
    before_each_run(device, [this] {
      for (const auto& [name, parameter] : params_.named())
        WEFT_CHECK(
            !parameter.grad().defined(),
            "AdamW: {} has a gradient from outside the captured step, which a replay would not add",
            name);
    });
  }
  const Tensor rate = number_for_each_run(device, [this] {
    const double value = options_.lr(steps_ + 1);
    WEFT_CHECK(std::isfinite(value) && value >= 0, "AdamW: the learning rate at step {} is {}",
               steps_ + 1, value);
    ++steps_;
    return value;
  });

  const UsePool use(pool_);
  std::vector<AdamSlot> slots;
  for (const auto& [name, master] : params_.masters()) {
    const Tensor& parameter = params_.named().at(name);
    if (!parameter.grad().defined()) continue;
    const Moments& moments = moments_of(name, master);
    slots.push_back({{parameter.numel(), parameter.grad().bytes()},
                     master.mutable_bytes(),
                     moments.mean.mutable_bytes(),
                     moments.variance.mutable_bytes(),
                     is_narrow(dtype) ? parameter.mutable_bytes() : nullptr,
                     moments.updates.mutable_data<int64_t>(),
                     moments.weight_decay});
  }

  const OptimizerKernels& kernels = backend(device).optimizer;
  const std::vector<GradientSlot> gradients(slots.begin(), slots.end());
  kernels.gradient_norm({dtype, gradients, norm_.mutable_data<double>()});
  kernels.adamw({dtype, slots, options_.beta1, options_.beta2, options_.epsilon, options_.clip,
                 rate.data<double>(), norm_.data<double>()});
  for (const auto& [name, parameter] : params_.named()) parameter.clear_grad();
}

Tensor AdamW::gradient_norm() const { return launch::clone(norm_); }

}  // namespace weft
