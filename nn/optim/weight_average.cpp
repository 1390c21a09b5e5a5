#include <weft/core/check.h>
#include <weft/core/each_run.h>
#include <weft/device/launch.h>
#include <weft/nn/optim/weight_average.h>
#include <weft/ops/create.h>

namespace weft {

WeightAverage::WeightAverage(Params trained, Params averaged)
    : trained_(std::move(trained)),
      averaged_(std::move(averaged)),
      updates_(zeros({}, {DType::I64, Device::cpu()})) {}

void WeightAverage::update() {
  std::vector<BlendSlot> slots;
  for (const auto& [name, weight] : trained_.masters()) {
    const auto found = averaged_.named().find(name);
    WEFT_CHECK(found != averaged_.named().end() && found->second.shape() == weight.shape() &&
                   found->second.dtype() == weight.dtype() &&
                   found->second.device() == weight.device(),
               "WeightAverage: the averaged model has no {} like the trained one's {} {}", name,
               weight.dtype(), weight.shape());
    slots.push_back({weight.numel(), weight.bytes(), found->second.mutable_bytes()});
  }
  const auto [dtype, device, pool] = trained_.root().options();
  const Tensor share = number_for_each_run(device, [updates = updates_] {
    constexpr double power = 8;
    return (power + 1) / (static_cast<double>(++*updates.mutable_data<int64_t>()) + power);
  });
  backend(device).optimizer.blend({dtype, slots, share.data<double>()});
}

NamedTensors WeightAverage::state() const {
  NamedTensors all = averaged_.named();
  all["/updates"] = updates_;
  return all;
}

}  // namespace weft
