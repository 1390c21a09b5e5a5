#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/reduce.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class Fold, class T>
HWY_INLINE Vec<T> fold_lanes(Vec<T> x) {
  if constexpr (Fold::identity == 0) return sum_of_lanes(x);
  if (!all<T>(hn::Not(is_nan(x)))) return Vec<T>(NAN);
  return Fold::identity < 0 ? max_of_lanes(x) : -max_of_lanes(-x);
}

/// In several chains, so that none waits for its last merge.
template <class Fold, class T>
HWY_INLINE T fold_run(const T* x, int64_t count) {
  using V = Vec<T>;
  constexpr int chains = 4;
  V part[chains] = {V(Fold::identity), V(Fold::identity), V(Fold::identity), V(Fold::identity)};
  int64_t at = 0;
  for (; at + chains * V::lanes <= count; at += chains * V::lanes) {
    for (int i = 0; i < chains; ++i)
      part[i] = Fold::merge(part[i], Fold::term(load_vector(x + at + i * V::lanes)));
  }
  V total = Fold::merge(Fold::merge(part[0], part[1]), Fold::merge(part[2], part[3]));
  for_lanes<T>(at, count, [&](auto lanes) WEFT_INLINED {
    total = Fold::merge(total, lanes.only(Fold::term(lanes.load(x)), Fold::identity));
  });
  return first_lane(fold_lanes<Fold>(total));
}

/// Folds `count` contiguous rows of `width` elements.
template <class Fold, class T>
void fold_block(const T* x, int64_t count, int64_t width, Output to) {
  // By halves, so that rounding error grows with the logarithm of the count.
  if (constexpr int64_t most_in_one_go = 2048; count > most_in_one_go * (width == 1 ? 2 : 1)) {
    T pair[2];
    std::optional<Scratch<T>> rows;
    T* halves = width == 1 ? pair : rows.emplace(2 * width).data();
    fold_block<Fold>(x, count / 2, width, {halves});
    fold_block<Fold>(x + count / 2 * width, count - count / 2, width, {halves + width});
    return fold_rows<typename Fold::OfParts>(halves, 2, width, width, to);
  }
  if (width != 1) return fold_rows<Fold>(x, count, width, width, to);
  *as<T>(to.data) = fold_run<Fold>(x, count) + (to.accumulate ? *as<T>(to.data) : 0);
}

template <class Fold, class T>
void fold_with(const FoldArgs& args) {
  const int64_t count = args.count;
  const int64_t inner = args.inner;
  const auto block = [&](int64_t index) { return as<T>(args.x, index * count * inner); };
  const auto result = [&](int64_t index) {
    return Output{as<T>(args.result.data, index * inner), args.result.accumulate};
  };

  const int64_t parts = parts_for(count, inner);
  if (args.outer >= parts) {
    parallel_for(args.outer, count * inner, [&](Range blocks) {
      for (int64_t i = blocks.begin; i < blocks.end; ++i)
        fold_block<Fold>(block(i), count, inner, result(i));
    });
    return;
  }
  // Too few results to go round, so the threads share each one.
  const Scratch<T> partial(parts * inner);
  for (int64_t i = 0; i < args.outer; ++i) {
    for_each_part(parts, [&](int64_t part) {
      const Range rows = split(count, parts, part);
      fold_block<Fold>(block(i) + rows.begin * inner, rows.size(), inner,
                       {partial.data() + part * inner});
    });
    for_each_part(1, [&](int64_t) {
      fold_block<typename Fold::OfParts>(partial.data(), parts, inner, result(i));
    });
  }
}

template <class T>
void fold(const FoldArgs& args) {
  with_fold(args.fold, [&]<class Fold>(Fold) { fold_with<Fold, T>(args); });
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

ReduceKernels table() { return {WEFT_WIDENED_KERNEL(fold), WEFT_NUMBER_KERNEL(cumsum)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(reduce_kernels)
#endif
