#include <fmt/ranges.h>
#include <weft/ops/in_place.h>
#include <weft/ops/join.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>

namespace weft {
namespace {

Tensor joined(std::string_view op, const Tensors& parts, int axis) {
  WEFT_CHECK(!parts.empty(), "{}: there is nothing to join", op);
  const Tensor& first = parts.front();
  axis = first.shape().resolve_axis(op, axis);
  const Shape others = first.shape().without(axis);
  int64_t total = 0;
  for (const Tensor& part : parts) {
    WEFT_CHECK(part.rank() == first.rank() && part.shape().without(axis) == others &&
                   part.dtype() == first.dtype() && part.device() == first.device(),
               "{}: cannot join {} {} on {} and {} {} on {} along axis {}", op, first.dtype(),
               first.shape(), first.device(), part.dtype(), part.shape(), part.device(), axis);
    total += part.size(axis);
  }

  const Tensor y = empty(first.shape().with(axis, total), first.options());
  int64_t begin = 0;
  for (const Tensor& part : parts) {
    launch::copy(y.view(part.shape(), y.strides(), begin * y.strides()[axis]), part);
    begin += part.size(axis);
  }
  return record(y, {.name = op, .inputs = parts, .parameters = {{"axis", axis}}},
                [axis, count = static_cast<int>(parts.size())](BackwardStep& step) {
                  int64_t start = 0;
                  for (int input = 0; input < count; ++input) {
                    const int64_t end = start + step.shape(input)[axis];
                    step.add(input, slice(step.upstream(), axis, start, end));
                    start = end;
                  }
                });
}

}  // namespace

Tensor concat(const Tensors& parts, int axis) {
  const auto rule = [&](int, int own) {
    return own == from_end(parts.front(), axis) ? mixed_axis : own;
  };
  return observed("concat", pointers_to(parts), rule,
                  [&] { return joined("concat", parts, axis); });
}

Tensor stack(const Tensors& parts, int axis) {
  const auto rule = [&](int, int own) {
    const int added = axis < 0 ? axis : axis - parts.front().rank() - 1;
    return own > added ? own : own - 1;
  };
  return observed("stack", pointers_to(parts), rule, [&] {
    Tensors layers;
    for (const Tensor& part : parts) {
      WEFT_CHECK(
          part.shape() == parts.front().shape() && axis >= -part.rank() - 1 && axis <= part.rank(),
          "stack: cannot stack shapes {} and {} along axis {}", parts.front().shape(), part.shape(),
          axis);
      layers.push_back(unsqueeze(part, axis));
    }
    return joined("stack", layers, axis);
  });
}

Tensor pad(const Tensor& x, const std::vector<int64_t>& amounts, double value) {
  const int padded_axes = static_cast<int>(amounts.size() / 2);
  const auto before = [&](int back) { return back <= padded_axes ? amounts[2 * back - 2] : 0; };
  const auto after = [&](int back) { return back <= padded_axes ? amounts[2 * back - 1] : 0; };
  const auto rule = [&](int, int axis) {
    return before(-axis) + after(-axis) == 0 ? axis : mixed_axis;
  };
  return observed("pad", {&x}, rule, [&] {
    WEFT_CHECK(
        amounts.size() % 2 == 0 && padded_axes <= x.rank() &&
            std::ranges::all_of(
                amounts, [](int64_t amount) { return amount >= 0 && amount < INT64_MAX / 4; }),
        "pad: shape {} needs up to {} pairs of amounts of 0 or more, not [{}]", x.shape(), x.rank(),
        fmt::join(amounts, ", "));
    Shape shape = x.shape();
    Shape corner = x.shape();
    for (int back = 1; back <= x.rank(); ++back) {
      shape[x.rank() - back] += before(back) + after(back);
      corner[x.rank() - back] = before(back);
    }
    const auto middle_of = [corner, own = x.shape()](const Tensor& whole) {
      int64_t shift = 0;
      for (int axis = 0; axis < own.rank(); ++axis) shift += corner[axis] * whole.strides()[axis];
      return whole.view(own, whole.strides(), shift);
    };
    const Tensor y =
        launch::empty_in_order(shape, memory_order(x.shape(), x.strides()), x.options());
    for (int back = 1; back <= padded_axes; ++back) {
      if (before(back) > 0) fill(slice(y, -back, 0, before(back)), value);
      if (after(back) > 0) fill(slice(y, -back, -after(back), y.size(-back)), value);
    }
    launch::copy(middle_of(y), x);
    return record(y, {.name = "pad", .inputs = {x}},
                  [middle_of](BackwardStep& step) { step.add(0, middle_of(step.upstream())); });
  });
}

}  // namespace weft
