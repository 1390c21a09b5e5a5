#include <weft/ops/index.h>
#include <weft/ops/support.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

/// Indexes the first axis of `table`.
Tensor take_rows(const char* op, const Tensor& table, const Tensor& indices) {
  const Tensor ids = packed_indices(op, indices, table);
  const Tensor rows = launch::packed(table);
  Shape shape = ids.shape();
  for (const int64_t size : table.shape().without(0)) shape.push_back(size);
  const Tensor y = empty(shape, table.options());
  RowIndexArgs args{op,
                    y.dtype(),
                    ids.numel(),
                    table.size(0),
                    table.shape().numel(1),
                    ids.data<int64_t>(),
                    rows.bytes(),
                    y.mutable_bytes()};
  launch::on(y).layout.gather_rows(args);

  return record(y, {.name = op, .inputs = {table}, .saved = {ids}},
                [args](BackwardStep& step) mutable {
                  const Tensor dy = widened(step.packed_upstream());
                  args.dtype = dy.dtype();
                  args.ids = step.saved(0).data<int64_t>();
                  args.from = dy.bytes();
                  args.to = step.running_sum(0).mutable_bytes();
                  launch::on(step.upstream()).layout.scatter_add_rows(args);
                });
}

}  // namespace

Tensor embedding(const Tensor& ids, const Tensor& weight) {
  WEFT_CHECK(weight.rank() == 2, "embedding: the weight must be [rows, width], not {}",
             weight.shape());
  return take_rows("embedding", weight, ids);
}

Tensor index_select(const Tensor& x, int axis, const Tensor& indices) {
  axis = x.shape().resolve_axis("index_select", axis);
  WEFT_CHECK(indices.rank() == 1, "index_select: the indices must have one axis, not shape {}",
             indices.shape());
  if (axis == 0) return take_rows("index_select", x, indices);
  return transpose(take_rows("index_select", transpose(x, 0, axis), indices), 0, axis);
}

Tensor concat(const std::vector<Tensor>& parts, int axis) {
  WEFT_CHECK(!parts.empty(), "concat: there is nothing to join");
  const Tensor& first = parts.front();
  axis = first.shape().resolve_axis("concat", axis);
  const Shape others = first.shape().without(axis);
  int64_t total = 0;
  for (const Tensor& part : parts) {
    WEFT_CHECK(part.rank() == first.rank() && part.shape().without(axis) == others &&
                   part.dtype() == first.dtype() && part.device() == first.device(),
               "concat: cannot join {} {} on {} and {} {} on {} along axis {}", first.dtype(),
               first.shape(), first.device(), part.dtype(), part.shape(), part.device(), axis);
    total += part.size(axis);
  }

  const Tensor y = empty(first.shape().with(axis, total), first.options());
  int64_t begin = 0;
  for (const Tensor& part : parts) {
    launch::copy(slice(y, axis, begin, begin + part.size(axis)), part);
    begin += part.size(axis);
  }
  return record(y, {.name = "concat", .inputs = parts, .parameters = {{"axis", axis}}},
                [axis, count = static_cast<int>(parts.size())](BackwardStep& step) {
                  int64_t start = 0;
                  for (int input = 0; input < count; ++input) {
                    const int64_t end = start + step.shape(input)[axis];
                    step.add(input, slice(step.upstream(), axis, start, end));
                    start = end;
                  }
                });
}

}  // namespace weft
