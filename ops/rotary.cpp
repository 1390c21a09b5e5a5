#include <weft/ops/rotary.h>
#include <weft/ops/support.h>

namespace weft {
namespace {

Tensor with_adjacent_pairs(const Tensor& x) {
  return x.strides()[x.rank() - 1] == 1 ? x : launch::clone(x);
}

Tensor rotated(const Tensor& given, const Tensor& table, bool backwards) {
  const Tensor x = with_adjacent_pairs(given);
  const Shape order = memory_order(x.shape(), x.strides().with(x.rank() - 1, 0));
  Tensor y = launch::empty_in_order(x.shape(), order, x.options());
  launch::on(y).rotary.rotate({y.dtype(), y.shape(), backwards, launch::strided_input(x),
                               launch::strided_input(table, y.shape()), launch::strided_output(y)});
  return y;
}

}  // namespace

Tensor rotary(const Tensor& x, const Tensor& table) {
  return observed("rotary", {&x, &table}, along(x, -1), [&] {
    check_floating("rotary", {x});
    check_floating("rotary", {table});
    check_same_device("rotary", x, table);
    WEFT_CHECK(table.rank() > 0 && broadcasts_to(table.shape(), x.shape()) &&
                   table.size(-1) == x.size(-1) && x.size(-1) % 2 == 0,
               "rotary: a table of shape {} does not fit shape {}: it must broadcast to it, with "
               "the same, even last axis",
               table.shape(), x.shape());
    WEFT_CHECK(!needs_grad(table), "rotary: the table cannot get a gradient; detach it");
    const Tensor angles = with_adjacent_pairs(launch::converted(table, compute_dtype(x.dtype())));
    return record(
        rotated(x, angles, false), {.name = "rotary", .inputs = {x}, .saved = {angles}},
        [](BackwardStep& step) { step.add(0, rotated(step.upstream(), step.saved(0), true)); });
  });
}

}  // namespace weft
