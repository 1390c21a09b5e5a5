#include <weft/ops/conv.h>
#include <weft/ops/create.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/index.h>
#include <weft/ops/join.h>
#include <weft/ops/map.h>
#include <weft/ops/matmul.h>
#include <weft/ops/reduce.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

// `windows` is [batch, in, positions, taps].

/// One tall product, with a row for each position.
Tensor all_channels(const Tensor& windows, const Tensor& weight, const Tensor& bias) {
  return transpose(
      linear(flatten(permute(windows, {0, 2, 3, 1}), 2), flatten(transpose(weight), 1), bias));
}

/// At a stride of 1.
int64_t window_count(const Tensor& padded, const Tensor& weight, int64_t dilation) {
  return padded.size(2) - (weight.size(2) - 1) * dilation;
}

/// For long sequences: a product for each tap, which copies no window. The stride must be 1.
Tensor tap_by_tap(const Tensor& padded, const Tensor& weight, int64_t dilation) {
  const int64_t length = window_count(padded, weight, dilation);
  Tensor y;
  for (int64_t tap = 0; tap < weight.size(2); ++tap) {
    const Tensor term =
        matmul(select(weight, 2, tap), slice(padded, 2, tap * dilation, tap * dilation + length));
    y = y.defined() ? y + term : term;
  }
  return y;
}

/// The windows' sums, with `weight` [channels, 1, taps]. It records no link.
Tensor weighted_sums(const Tensor& windows, const Tensor& weight) {
  const NoGrad no_grad;
  Tensor y = empty(windows.shape().without(3), windows.options());
  for (int64_t tap = 0; tap < weight.size(2); ++tap) {
    Map("conv1d", Numbers::Real, {select(windows, 3, tap), select(weight, 2, tap)})
        .run_into({y.mutable_bytes(), tap > 0}, &ElementwiseKernels::binary, BinaryOp::Mul);
  }
  return y;
}

/// Each channel by itself, where a product would have a single row.
Tensor each_channel(const Tensor& padded, const Tensor& weight, const ConvOptions& options) {
  const int64_t taps = weight.size(2);
  const auto windows_of = [=](const Tensor& x, int64_t stride) {
    return unfold(detach(x), 2, taps, stride, options.dilation);
  };
  const auto backward = [=](BackwardStep& step) {
    const Tensor& dy = step.upstream();
    if (step.wants(0)) {  // the taps, back to front, pass over dy spread out by the stride
      const int64_t reach = (taps - 1) * options.dilation;
      const Tensor spread = zeros(dy.shape().with(2, step.shape(0)[2] + reach), dy.options());
      launch::copy(spread.view(dy.shape(), spread.strides().with(2, options.stride), reach), dy);
      step.add(0, weighted_sums(windows_of(spread, 1), flip(step.saved(1), 2)));
    }
    if (!step.wants(1)) return;
    const Tensor windows = windows_of(step.saved(0), options.stride);
    Tensors sums;
    for (int64_t tap = 0; tap < taps; ++tap)
      sums.push_back(sum(select(windows, 3, tap) * dy, {0, 2}));
    step.add(1, unsqueeze(stack(sums, 1), 1));
  };
  return record(weighted_sums(windows_of(padded, options.stride), weight),
                {.name = "conv1d", .inputs = {padded, weight}, .saved = {padded, weight}},
                backward);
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
    const auto windows = [&] {
      return unfold(padded, 2, weight.size(2), options.stride, options.dilation);
    };
    Tensor y;
    if (groups > 1 && groups == x.size(1) && groups == weight.size(0)) {
      y = to(each_channel(widened(padded.strides()[2] == 1 ? padded : contiguous(padded)),
                          widened(weight), options),
             x.dtype());
    } else if (groups > 1) {
      y = in_groups(windows(), weight, groups);
    } else if (stride == 1 && !is_narrow(x.dtype()) && x.size(1) >= 32 &&
               window_count(padded, weight, dilation) >= 256) {
      y = tap_by_tap(padded, weight, dilation);
    } else {
      return all_channels(windows(), weight, bias);
    }
    return bias.defined() ? y + unsqueeze(bias, 1) : y;
  });
}

}  // namespace weft
