#include <weft/core/check.h>
#include <weft/device/launch.h>
#include <weft/nn/optim/weight_average.h>

namespace weft {

WeightAverage::WeightAverage(Params trained, Params averaged)
    : trained_(std::move(trained)), averaged_(std::move(averaged)) {}

void WeightAverage::update() {
  constexpr double power = 8;
  ++updates_;
  const Tensor share = full({}, (power + 1) / (static_cast<double>(updates_) + power),
                            {DType::F64, trained_.root().options().device});
  for (const auto& [name, weight] : trained_.named()) {
    const auto found = averaged_.named().find(name);
    WEFT_CHECK(found != averaged_.named().end() && found->second.shape() == weight.shape() &&
                   found->second.dtype() == weight.dtype() &&
                   found->second.device() == weight.device(),
               "WeightAverage: the averaged model has no {} like the trained one's {} {}", name,
               weight.dtype(), weight.shape());
    launch::on(weight).optimizer.blend({weight.dtype(), weight.numel(), share.data<double>(),
                                        weight.bytes(), found->second.mutable_bytes()});
  }
}

}  // namespace weft
