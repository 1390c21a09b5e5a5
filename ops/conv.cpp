#include <weft/ops/conv.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/join.h>
#include <weft/ops/matmul.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

// `windows` is [batch, in, positions, taps].

/// One tall product, with a row for each position.
Tensor all_channels(const Tensor& windows, const Tensor& weight, const Tensor& bias) {
  return transpose(
      linear(flatten(permute(windows, {0, 2, 3, 1}), 2), flatten(transpose(weight), 1), bias));
}

/// Each channel by itself, where a product would have a single row.
Tensor each_channel(const Tensor& windows, const Tensor& weight) {
  const Tensor taps = widened(weight);
  Tensor y;
  for (int64_t tap = 0; tap < weight.size(2); ++tap) {
    const Tensor term = widened(select(windows, 3, tap)) * select(taps, 2, tap);
    y = y.defined() ? y + term : term;
  }
  return to(y, weight.dtype());
}

Tensor in_groups(const Tensor& windows, const Tensor& weight, int64_t groups) {
  const int64_t inner = weight.shape().numel(1);
  const Tensor columns =
      reshape(transpose(windows), {windows.size(0), groups, inner, windows.size(2)});
  return flatten(matmul(reshape(weight, {groups, weight.size(0) / groups, inner}), columns), 1, 2);
}

}  // namespace

Tensor conv1d(const Tensor& x, const Tensor& weight, const Tensor& bias,
              const ConvOptions& options) {
  const auto rule = [](int input, int axis) {
    return input == 0 && axis == -3 ? axis : mixed_axis;
  };
  return observed("conv1d", {&x, &weight, &bias}, rule, [&] {
    const auto [stride, padding, dilation, groups] = options;
    check_floating("conv1d", {x, weight}, {bias});
    WEFT_CHECK(stride > 0 && padding >= 0 && dilation > 0 && groups > 0,
               "conv1d: stride ({}), dilation ({}) and groups ({}) must be at least 1, and padding "
               "({}) at least 0",
               stride, dilation, groups, padding);
    WEFT_CHECK(x.rank() == 3 && weight.rank() == 3 && x.size(1) % groups == 0 &&
                   weight.size(1) == x.size(1) / groups && weight.size(0) % groups == 0 &&
                   weight.size(2) > 0,
               "conv1d: an input of shape {} does not fit a weight of shape {} in {} groups: "
               "expected [batch, in, positions] and [out, in / groups, taps]",
               x.shape(), weight.shape(), groups);
    WEFT_CHECK(!bias.defined() || bias.shape() == Shape{weight.size(0)},
               "conv1d: a bias of shape {} does not fit a weight of shape {}", bias.shape(),
               weight.shape());
    const Tensor padded = padding > 0 ? pad(x, {padding, padding}) : x;
    WEFT_CHECK(padded.size(2) > 0 && weight.size(2) - 1 <= (padded.size(2) - 1) / dilation,
               "conv1d: {} positions, with the padding, are too few for {} taps at dilation {}",
               padded.size(2), weight.size(2), dilation);
    const Tensor windows = unfold(padded, 2, weight.size(2), stride, dilation);
    if (groups == 1) return all_channels(windows, weight, bias);
    const Tensor y = groups == x.size(1) && groups == weight.size(0)
                         ? each_channel(windows, weight)
                         : in_groups(windows, weight, groups);
    return bias.defined() ? y + unsqueeze(bias, 1) : y;
  });
}

}  // namespace weft
