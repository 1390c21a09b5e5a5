#include <weft/autograd/detect_nan.h>
#include <weft/core/check.h>
#include <weft/device/launch.h>

#include <cmath>

namespace weft {
namespace {

bool holds_nan(const Tensor& x) {
  if (!x.defined() || !is_floating(x.dtype()) || x.device() == Device::meta()) return false;
  const Tensor largest = empty({}, {compute_dtype(x.dtype()), x.device()});
  launch::on(x).reduce.fold({x.dtype(),
                             Fold::Max,
                             1,
                             x.numel(),
                             1,
                             launch::packed(x).bytes(),
                             x.numel(),
                             1,
                             {largest.mutable_bytes()}});
  return std::isnan(largest.item<double>());
}

/// A copy's result is its whole destination, whose other parts may have yet to be filled. So a copy
/// is judged by its source.
bool is_sound_copy(const OpCall& call) {
  return call.name == "copy_into" && !call.is_backward && !holds_nan(*call.inputs[1]);
}

}  // namespace

void DetectNan::before(const OpCall& call) {
  versions_.clear();
  for (const Tensor* input : call.inputs)
    versions_.push_back(is_given(input) ? input->version() : 0);
}

void DetectNan::after(const OpCall& call, const Tensors& results) {
  // A view yields nothing, and may show memory that has yet to be filled.
  const auto is_view = [&](const Tensor& result) {
    for (std::size_t i = 0; i < call.inputs.size() && !call.is_backward; ++i) {
      if (is_given(call.inputs[i]) && &call.inputs[i]->storage() == &result.storage())
        return result.version() == versions_[i];
    }
    return false;
  };
  if (is_sound_copy(call)) return;
  for (const Tensor& result : results) {
    if (!result.defined() || is_view(result) || !holds_nan(result)) continue;
    std::string inputs;
    for (const Tensor* input : call.inputs) {
      if (!is_given(input)) continue;
      inputs += fmt::format("{} {}{}", inputs.empty() ? ", from" : " and", input->shape(),
                            holds_nan(*input) ? " (which holds one)" : "");
    }
    fail("{}{} gave a NaN in a {} of shape {}{}", call.name, call.is_backward ? " backward" : "",
         call.is_backward ? "gradient" : "result", result.shape(), inputs);
  }
}

}  // namespace weft
