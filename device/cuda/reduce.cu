#include <weft/device/cuda/folds.h>

namespace weft::cuda {
namespace {

template <class S>
struct ElementWithGaps {
  static constexpr int together = 1;
  FoldArgs args;

  WEFT_DEVICE Pack<Compute<S>, 1> operator()(Count<1>, Span<1> span) const {
    const int64_t outer = span.offset / (args.count * args.inner);
    const int64_t column = span.offset - (outer * args.count + span.category) * args.inner;
    return read<S, 1>(args.x, outer * args.outer_step + span.category * args.count_step + column);
  }
};

template <class S>
void fold(const FoldArgs& args) {
  const RowLayout layout{args.outer, args.count, args.inner};
  const bool has_gaps = args.count_step != args.inner || args.outer_step != args.count * args.inner;
  with_fold(args.fold, [&]<class Fold>(Fold) {
    has_gaps ? fold_rows<Compute<S>, Fold>(layout, ElementWithGaps<S>{args}, args.result)
             : fold_rows<Compute<S>, Fold>(layout, Element<S>{args.x}, args.result);
  });
}

/// A thread scans this many elements of a line.
constexpr int64_t chunk_length = 32;

/// Chunks are numbered as [outer, chunks, inner], in the order of the scan. Writes each one's total
/// if `totals` is given, and otherwise its running sums, from the total of the chunks before it.
template <class T>
WEFT_GLOBAL void scan_chunks(ScanArgs args, RunningSum<T>* totals, const RunningSum<T>* running) {
  await_earlier_kernels();
  const int64_t chunks = ceil_div(args.count, chunk_length);
  const int64_t own = thread_index();
  if (own >= args.outer * chunks * args.inner) return;
  const int64_t chunk = own / args.inner % chunks;
  const int64_t start = own / args.inner / chunks * args.count * args.inner + own % args.inner;
  RunningSum<T> sum = running != nullptr && chunk > 0 ? running[own - args.inner] : 0;
  for (int64_t i = chunk * chunk_length; i < std::min((chunk + 1) * chunk_length, args.count);
       ++i) {
    const int64_t at = start + (args.reversed ? args.count - 1 - i : i) * args.inner;
    sum = wrapping_add<RunningSum<T>>(sum, static_cast<const T*>(args.x)[at]);
    if (totals == nullptr) static_cast<T*>(args.y)[at] = static_cast<T>(sum);
  }
  if (totals != nullptr) totals[own] = sum;
}

template <class T>
void cumsum(const ScanArgs& args) {
  const int64_t chunks = ceil_div(args.count, chunk_length);
  const int64_t count = args.outer * chunks * args.inner;
  const Scratch<RunningSum<T>> totals(count);
  RunningSum<T>* none = nullptr;
  if (chunks > 1) {
    launch(scan_chunks<T>, thread_each(count), args, totals.data(), none);
    cumsum<RunningSum<T>>(
        {args.dtype, args.outer, chunks, args.inner, false, totals.data(), totals.data()});
  }
  launch(scan_chunks<T>, thread_each(count), args, none, totals.data());
}

}  // namespace

ReduceKernels reduce_kernels() { return {WEFT_BY_STORAGE(fold), WEFT_BY_NUMBER(cumsum)}; }

}  // namespace weft::cuda
