#include <weft/ops/fold.h>
#include <weft/ops/view.h>

namespace weft {

void fold_to(Output to, const Shape& shape, const Tensor& x, Fold fold) {
  Shape kept = shape;
  while (kept.rank() < x.rank()) kept = kept.with_inserted(0, 1);
  Tensor partial = detach(x);
  if (!x.is_contiguous()) {
    // A permuted tensor is folded as it lies, if that leaves the results in their order.
    const Shape order = memory_order(x.shape(), x.strides());
    if (x.view(kept.permuted(order), packed_strides(kept).permuted(order)).is_contiguous()) {
      partial = launch::permuted(x, order);
      kept = kept.permuted(order);
    }
  }
  // Each pass takes one run of neighbouring axes; the last writes to the destination.
  for (;;) {
    Shape sizes = partial.shape();
    int first = 0;
    while (first < sizes.rank() && sizes[first] == kept[first]) ++first;
    int last = first;
    while (last < sizes.rank() && kept[last] == 1) ++last;
    // Long rows with gaps between them get a pass of their own, and so need no packing.
    if (!partial.is_contiguous() && first < last && sizes[last - 1] >= 64) first = last - 1;
    Tensor blocks =
        reshape(partial, {sizes.numel(0, first), sizes.numel(first, last), sizes.numel(last)});
    if (blocks.strides()[blocks.size(2) > 1 ? 2 : 1] != 1) blocks = launch::packed(blocks);
    FoldArgs args{blocks.dtype(),
                  fold,
                  blocks.size(0),
                  blocks.size(1),
                  blocks.size(2),
                  blocks.bytes(),
                  blocks.strides()[0],
                  blocks.strides()[1],
                  to};
    for (; first < last; ++first) sizes[first] = 1;
    const bool done = sizes == kept;
    const Tensor next = done ? Tensor() : empty(sizes, compute_options(x));
    if (!done) args.result = {next.mutable_bytes()};
    launch::on(x).reduce.fold(args);
    if (done) return;
    partial = next;
    if (fold == Fold::SumOfSquares) fold = Fold::Sum;
  }
}

void add_reduced(BackwardStep& step, int input, Tensor gradient) {
  if (!step.wants(input)) return;
  if (gradient.shape() == step.shape(input)) return step.add(input, std::move(gradient));
  fold_to(step.wide_output(input), step.shape(input), gradient);
}

}  // namespace weft
