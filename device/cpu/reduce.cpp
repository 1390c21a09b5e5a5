#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/reduce.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/folds-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// Cuts at multiples of this keep loads within cache lines.
constexpr int64_t cut_unit = 16;

/// Folds `count` rows of `width` elements, `step` apart.
template <class Fold, class S, class T = Compute<S>>
void fold_block(const S* x, int64_t count, int64_t step, int64_t width, Output to) {
  // By halves, so that rounding error grows with the logarithm of the count.
  if (const int64_t most_in_one_go = width == 1 ? 256 * Vec<T>::lanes : 512;
      count > most_in_one_go) {
    T pair[2];
    std::optional<Scratch<T>> rows;
    T* halves = width == 1 ? pair : rows.emplace(2 * width).data();
    const int64_t half = count / 2 / cut_unit * cut_unit;
    fold_block<Fold>(x, half, step, width, {halves});
    fold_block<Fold>(x + half * step, count - half, step, width, {halves + width});
    return fold_rows<typename Fold::OfParts>(halves, 2, width, width, to);
  }
  if (width != 1 || step != 1) return fold_rows<Fold>(x, count, step, width, to);
  *as<T>(to.data) = fold_run<Fold>(x, count) + (to.accumulate ? *as<T>(to.data) : 0);
}

template <class Fold, class T, class S>
void fold_with(const FoldArgs& args) {
  const int64_t count = args.count;
  const int64_t step = args.count_step;
  const int64_t inner = args.inner;
  const auto block = [&](int64_t index) { return as<S>(args.x, index * args.outer_step); };
  const auto result = [&](int64_t index, int64_t column = 0) {
    return Output{as<T>(args.result.data, index * inner + column), args.result.accumulate};
  };

  const int64_t parts = parts_for(count * inner, 1);
  if (args.outer >= parts) {
    parallel_for(args.outer, count * inner, [&](Range blocks) {
      for (int64_t i = blocks.begin; i < blocks.end; ++i)
        fold_block<Fold>(block(i), count, step, inner, result(i));
    });
    return;
  }
  // Too few blocks to go round, so the threads share each one: by columns if it is wide.
  const bool by_columns = count < 16 * parts;
  const Scratch<T> partial(by_columns ? 0 : parts * inner);
  for (int64_t i = 0; i < args.outer; ++i) {
    for_each_part(parts, [&](int64_t part) {
      const Range own = split(by_columns ? inner : count, parts, part, cut_unit);
      by_columns
          ? fold_block<Fold>(block(i) + own.begin, count, step, own.size(), result(i, own.begin))
          : fold_block<Fold>(block(i) + own.begin * step, own.size(), step, inner,
                             {partial.data() + part * inner});
    });
    if (by_columns) continue;
    const int64_t mergers = parts_for(inner, parts);
    for_each_part(mergers, [&](int64_t merger) {
      const Range own = split(inner, mergers, merger, cut_unit);
      fold_block<typename Fold::OfParts>(partial.data() + own.begin, parts, inner, own.size(),
                                         result(i, own.begin));
    });
  }
}

template <class T, class S>
void fold(const FoldArgs& args) {
  with_fold(args.fold, [&]<class Fold>(Fold) { fold_with<Fold, T, S>(args); });
}

/// Scans up to `Most` lines that lie `gap` apart, side by side, since each is a chain of additions.
template <int Most, class T>
HWY_INLINE void scan_lines(const ScanArgs& args, int64_t start, int64_t lines, int64_t gap) {
  const int64_t step = args.reversed ? -args.inner : args.inner;
  int64_t at = start + (args.reversed ? (args.count - 1) * args.inner : 0);
  const T* HWY_RESTRICT x = as<T>(args.x);
  T* HWY_RESTRICT y = as<T>(args.y);
  RunningSum<T> sums[Most] = {};
  for (int64_t left = args.count; left > 0; --left, at += step) {
    for (int64_t line = 0; line < lines; ++line) {
      sums[line] = wrapping_add<RunningSum<T>>(sums[line], x[at + line * gap]);
      y[at + line * gap] = static_cast<T>(sums[line]);
    }
  }
}

template <class T>
void cumsum(const ScanArgs& args) {
  constexpr int apart = 4;
  constexpr int adjacent = 256;
  parallel_for(args.outer * args.inner, 4 * args.count, [&](Range lines) {
    for (int64_t line = lines.begin; line < lines.end;) {
      const int64_t column = line % args.inner;
      const int64_t start = (line - column) * args.count + column;
      if (args.inner == 1 && line + apart <= lines.end) {
        scan_lines<apart, T>(args, start, apart, args.count);
        line += apart;
      } else if (args.inner == 1) {
        scan_lines<1, T>(args, start, 1, 0);
        ++line;
      } else {
        const int64_t count = std::min({int64_t{adjacent}, args.inner - column, lines.end - line});
        scan_lines<adjacent, T>(args, start, count, 1);
        line += count;
      }
    }
  });
}

ReduceKernels table() { return {WEFT_STORED_KERNEL(fold), WEFT_NUMBER_KERNEL(cumsum)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(reduce_kernels)
#endif
