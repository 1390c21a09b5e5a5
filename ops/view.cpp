#include <weft/core/device_memory.h>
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

}  // namespace

Tensor reshape(const Tensor& x, Shape shape) {
  shape = with_inferred_size(x, shape);
  const std::optional<Strides> strides = reshaped_strides(x, shape);
  const Tensor y =
      strides ? x.view(shape, *strides) : launch::clone(x).view(shape, packed_strides(shape));
  return record(y, {.name = "reshape", .inputs = {x}},
                [](BackwardStep& step) { step.add(0, reshape(step.upstream(), step.shape(0))); });
}

Tensor transpose(const Tensor& x, int axis0, int axis1) {
  Shape shape = x.shape();
  Strides strides = x.strides();
  axis0 = shape.resolve_axis("transpose", axis0);
  axis1 = shape.resolve_axis("transpose", axis1);
  std::swap(shape[axis0], shape[axis1]);
  std::swap(strides[axis0], strides[axis1]);
  return record(
      x.view(shape, strides),
      {.name = "transpose", .inputs = {x}, .parameters = {{"axis0", axis0}, {"axis1", axis1}}},
      [=](BackwardStep& step) { step.add(0, transpose(step.upstream(), axis0, axis1)); });
}

Tensor slice(const Tensor& x, int axis, int64_t begin, int64_t end) {
  axis = x.shape().resolve_axis("slice", axis);
  const int64_t size = x.shape()[axis];
  const int64_t first = begin < 0 ? begin + size : begin;
  const int64_t last = end < 0 ? end + size : end;
  WEFT_CHECK(0 <= first && first <= last && last <= size,
             "slice: [{}, {}) is out of range for axis {} of shape {}", begin, end, axis,
             x.shape());
  const Tensor y =
      x.view(x.shape().with(axis, last - first), x.strides(), first * x.strides()[axis]);
  return record(y,
                {.name = "slice",
                 .inputs = {x},
                 .parameters = {{"axis", axis}, {"begin", first}, {"end", last}}},
                [=](BackwardStep& step) {
                  const Tensor part = slice(step.running_sum(0), axis, first, last);
                  const Tensor total =
                      part.is_contiguous() ? part : empty(part.shape(), part.options());
                  launch::add(total, part, widened(step.upstream()));
                  if (!total.is(part)) launch::copy(part, total);
                });
}

Tensor expand(const Tensor& x, const Shape& shape) {
  WEFT_CHECK(broadcasts_to(x.shape(), shape) &&
                 std::ranges::all_of(shape, [](int64_t size) { return size >= 0; }),
             "expand: shape {} does not broadcast to {}", x.shape(), shape);
  return record(x.view(shape, launch::broadcast_strides(x, shape)),
                {.name = "expand", .inputs = {x}},
                [](BackwardStep& step) { add_reduced(step, 0, step.upstream()); });
}

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : clone(x); }

Tensor clone(const Tensor& x) {
  return record(launch::clone(x), {.name = "clone", .inputs = {x}},
                [](BackwardStep& step) { step.add(0, step.upstream()); });
}

Tensor to(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Tensor y = launch::converted(x, dtype);
  if (!is_floating(dtype)) return y;
  return record(y, {.name = "to", .inputs = {x}}, [from = x.dtype()](BackwardStep& step) {
    step.add(0, to(step.upstream(), compute_dtype(from)));
  });
}

Tensor to(const Tensor& x, Device device) {
  if (x.device() == device) return x;
  std::vector<std::byte> staged(x.numel() * size_of(x.dtype()));
  device_memory(x.device()).download(staged.data(), launch::packed(x).bytes(), staged.size());
  return record(
      from_bytes(staged, x.shape(), {x.dtype(), device}), {.name = "to", .inputs = {x}},
      [from = x.device()](BackwardStep& step) { step.add(0, to(step.upstream(), from)); });
}

}  // namespace weft
