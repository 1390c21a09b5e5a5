#include <fmt/ranges.h>
#include <weft/core/device_memory.h>
#include <weft/ops/fold.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <optional>

namespace weft {
namespace {

Shape with_inferred_size(const Tensor& x, Shape shape) {
  const Shape asked = shape;
  if (const int64_t* open = std::ranges::find(asked, -1); open != asked.end()) {
    const int axis = static_cast<int>(open - asked.begin());
    if (const int64_t known = asked.without(axis).numel(); known > 0)
      shape[axis] = x.numel() / known;
  }
  WEFT_CHECK(shape.numel() == x.numel() &&
                 std::ranges::all_of(shape, [](int64_t size) { return size >= 0; }),
             "reshape: cannot make shape {} into {}", x.shape(), asked);
  return shape;
}

/// Strides that show `x` in `shape`, if there are any: each new axis has to lie within a run of
/// old axes that is evenly spaced in memory.
std::optional<Strides> reshaped_strides(const Tensor& x, const Shape& shape) {
  Strides strides = packed_strides(shape);
  if (x.is_contiguous()) return strides;
  int old_axis = x.rank() - 1;
  int64_t remaining = 1;  // how many steps of `stride` the current run has left
  int64_t stride = 1;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    for (; remaining % shape[axis] != 0; --old_axis) {
      if (x.shape()[old_axis] == 1) continue;
      if (remaining == 1) stride = x.strides()[old_axis];
      if (x.strides()[old_axis] != stride * remaining) return std::nullopt;
      remaining *= x.shape()[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    remaining /= shape[axis];
  }
  return strides;
}

Tensor reshaped(const Tensor& x, const Shape& shape) {
  const std::optional<Strides> strides = reshaped_strides(x, shape);
  const Tensor y =
      strides ? x.view(shape, *strides) : launch::clone(x).view(shape, packed_strides(shape));
  return record(y, {.name = "reshape", .inputs = {x}},
                [](BackwardStep& step) { step.add(0, reshaped(step.upstream(), step.shape(0))); });
}

/// `order()` checks the op's arguments, and gives the axis of `x` for each of the result's.
template <class Order>
Tensor reordered(std::string_view op, const Tensor& x, const Order& find_order) {
  const auto rule = [&](int, int axis) {
    const Shape order = find_order();
    return static_cast<int>(std::ranges::find(order, axis + x.rank()) - order.end());
  };
  return observed(op, {&x}, rule, [&] {
    const Shape order = find_order();
    return record(launch::permuted(x, order), {.name = op, .inputs = {x}},
                  [order](BackwardStep& step) {
                    const Tensor& dy = step.upstream();
                    step.add(0, dy.view(step.shape(0), dy.strides().unpermuted(order)));
                  });
  });
}

Tensor sliced(const Tensor& x, int axis, int64_t first, int64_t last) {
  const Tensor y =
      x.view(x.shape().with(axis, last - first), x.strides(), first * x.strides()[axis]);
  return record(y,
                {.name = "slice",
                 .inputs = {x},
                 .parameters = {{"axis", axis}, {"begin", first}, {"end", last}}},
                [=](BackwardStep& step) {
                  add_to_view(sliced(step.running_sum(0), axis, first, last), step.upstream());
                });
}

}  // namespace

Tensor reshape(const Tensor& x, Shape shape) {
  return observed("reshape", {&x}, reshaped_axes,
                  [&] { return reshaped(x, with_inferred_size(x, shape)); });
}

Tensor flatten(const Tensor& x, int first, int last) {
  return observed("flatten", {&x}, reshaped_axes, [&] {
    if (x.rank() == 0) return reshaped(x, {1});
    const int from = x.shape().resolve_axis("flatten", first);
    const int to = x.shape().resolve_axis("flatten", last);
    WEFT_CHECK(from <= to, "flatten: axis {} of shape {} comes after axis {}", first, x.shape(),
               last);
    Shape shape = x.shape().with(from, x.shape().numel(from, to + 1));
    for (int axis = to; axis > from; --axis) shape = shape.without(axis);
    return reshaped(x, shape);
  });
}

Tensor squeeze(const Tensor& x, int axis) {
  return observed("squeeze", {&x}, along(x, axis, false), [&] {
    const int resolved = x.shape().resolve_axis("squeeze", axis);
    WEFT_CHECK(x.size(axis) == 1, "squeeze: axis {} of shape {} does not have size 1", axis,
               x.shape());
    return reshaped(x, x.shape().without(resolved));
  });
}

Tensor unsqueeze(const Tensor& x, int axis) {
  return observed("unsqueeze", {&x}, reshaped_axes, [&] {
    WEFT_CHECK(axis >= -x.rank() - 1 && axis <= x.rank(),
               "unsqueeze: axis {} is out of range for shape {}", axis, x.shape());
    return reshaped(x, x.shape().with_inserted(axis < 0 ? axis + x.rank() + 1 : axis, 1));
  });
}

Tensor transpose(const Tensor& x, int axis0, int axis1) {
  return reordered("transpose", x, [&] {
    Shape order = x.shape();
    for (int axis = 0; axis < x.rank(); ++axis) order[axis] = axis;
    std::swap(order[x.shape().resolve_axis("transpose", axis0)],
              order[x.shape().resolve_axis("transpose", axis1)]);
    return order;
  });
}

Tensor permute(const Tensor& x, const std::vector<int>& order) {
  return reordered("permute", x, [&] {
    WEFT_CHECK(std::ssize(order) == x.rank(), "permute: shape {} needs {} axes, not {}", x.shape(),
               x.rank(), order.size());
    Axes(order).mask("permute", x.shape());  // each once
    Shape resolved;
    for (const int axis : order) resolved.push_back(x.shape().resolve_axis("permute", axis));
    return resolved;
  });
}

Tensor slice(const Tensor& x, int axis, int64_t begin, int64_t end) {
  return observed("slice", {&x}, along(x, axis), [&] {
    const int resolved = x.shape().resolve_axis("slice", axis);
    const int64_t size = x.shape()[resolved];
    const int64_t first = begin < 0 ? begin + size : begin;
    const int64_t last = end < 0 ? end + size : end;
    WEFT_CHECK(0 <= first && first <= last && last <= size,
               "slice: [{}, {}) is out of range for axis {} of shape {}", begin, end, axis,
               x.shape());
    return sliced(x, resolved, first, last);
  });
}

Tensor select(const Tensor& x, int axis, int64_t position) {
  return observed("select", {&x}, along(x, axis, false), [&] {
    const int resolved = x.shape().resolve_axis("select", axis);
    const int64_t size = x.shape()[resolved];
    WEFT_CHECK(position >= -size && position < size,
               "select: position {} is out of range for axis {} of shape {}", position, axis,
               x.shape());
    const int64_t first = position < 0 ? position + size : position;
    return reshaped(sliced(x, resolved, first, first + 1), x.shape().without(resolved));
  });
}

Tensors split(const Tensor& x, int64_t size, int axis) {
  WEFT_CHECK(size > 0, "split: a part must have at least 1 position, not {}", size);
  const int64_t total = x.shape()[x.shape().resolve_axis("split", axis)];
  std::vector<int64_t> sizes(total / size, size);
  if (total % size != 0 || total == 0) sizes.push_back(total % size);
  return split(x, sizes, axis);
}

Tensors split(const Tensor& x, const std::vector<int64_t>& sizes, int axis) {
  return observed("split", {&x}, along(x, axis), [&] {
    const int resolved = x.shape().resolve_axis("split", axis);
    Tensors parts;
    int64_t begin = 0;
    for (const int64_t size : sizes) {
      if (size < 0 || size > x.size(axis) - begin) break;
      parts.push_back(sliced(x, resolved, begin, begin + size));
      begin += size;
    }
    WEFT_CHECK(parts.size() == sizes.size() && begin == x.size(axis),
               "split: sizes [{}] do not add up to axis {} of shape {}", fmt::join(sizes, ", "),
               axis, x.shape());
    return parts;
  });
}

Tensor unfold(const Tensor& x, int axis, int64_t size, int64_t step, int64_t dilation) {
  const auto rule = [&](int, int own) { return own == from_end(x, axis) ? mixed_axis : own - 1; };
  return observed("unfold", {&x}, rule, [&] {
    const int resolved = x.shape().resolve_axis("unfold", axis);
    const int64_t length = x.size(axis);
    WEFT_CHECK(
        size > 0 && step > 0 && dilation > 0 && length > 0 && size - 1 <= (length - 1) / dilation,
        "unfold: axis {} of shape {} has no window of size {}, step {} and dilation {}", axis,
        x.shape(), size, step, dilation);
    const auto windows = [=, count = (length - 1 - (size - 1) * dilation) / step +
                                     1](const Tensor& of) {
      const int64_t stride = of.strides()[resolved];
      return of.view(of.shape().with(resolved, count).with_inserted(of.rank(), size),
                     of.strides()
                         .with(resolved, stride * std::min(step, length))
                         .with_inserted(of.rank(), stride * std::min(dilation, length)));
    };
    return record(windows(x),
                  {.name = "unfold",
                   .inputs = {x},
                   .parameters = {{"axis", resolved}, {"size", size}, {"step", step}}},
                  [=](BackwardStep& pass) {
                    // Windows may overlap, but no window itself, nor the same place in each.
                    const Tensor sums = windows(pass.running_sum(0));
                    if (step > (size - 1) * dilation) return add_to_view(sums, pass.upstream());
                    const int shorter = sums.size(resolved) < size ? resolved : -1;
                    for (int64_t i = 0; i < sums.size(shorter); ++i)
                      add_to_view(select(sums, shorter, i), select(pass.upstream(), shorter, i));
                  });
  });
}

Tensor expand(const Tensor& x, Shape shape) {
  return observed("expand", {&x}, same_axes, [&] {
    for (int back = 1; back <= std::min(x.rank(), shape.rank()); ++back) {
      if (int64_t& size = shape[shape.rank() - back]; size == -1) size = x.size(-back);
    }
    WEFT_CHECK(broadcasts_to(x.shape(), shape) &&
                   std::ranges::all_of(shape, [](int64_t size) { return size >= 0; }),
               "expand: shape {} does not broadcast to {}", x.shape(), shape);
    return record(x.view(shape, launch::broadcast_strides(x, shape)),
                  {.name = "expand", .inputs = {x}},
                  [](BackwardStep& step) { add_reduced(step, 0, step.upstream()); });
  });
}

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : clone(x); }

Tensor clone(const Tensor& x) {
  return observed("clone", {&x}, same_axes, [&] {
    return record(launch::clone(x), {.name = "clone", .inputs = {x}},
                  [](BackwardStep& step) { step.add(0, step.upstream()); });
  });
}

Tensor to(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return observed("to", {&x}, same_axes, [&] {
    Tensor y = launch::empty_like(x, dtype);
    launch::copy(y, x);
    if (!is_floating(dtype)) return y;
    return record(y, {.name = "to", .inputs = {x}}, [from = x.dtype()](BackwardStep& step) {
      step.add(0, to(step.upstream(), compute_dtype(from)));
    });
  });
}

Tensor to(const Tensor& x, Device device) {
  if (x.device() == device) return x;
  return observed("to", {&x}, same_axes, [&] {
    const Tensor y = empty(x.shape(), {x.dtype(), device});
    if (device != Device::meta()) {
      std::vector<std::byte> staged(x.numel() * size_of(x.dtype()));
      device_memory(x.device()).download(staged.data(), launch::packed(x).bytes(), staged.size());
      device_memory(device).upload(y.mutable_bytes(), staged.data(), staged.size());
    }
    return record(y, {.name = "to", .inputs = {x}}, [from = x.device()](BackwardStep& step) {
      step.add(0, to(step.upstream(), from));
    });
  });
}

}  // namespace weft
