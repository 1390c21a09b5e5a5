#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/reduce.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>

#include <numeric>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// Sums `count` contiguous rows of `width` elements.
template <class T>
void sum_block(const T* x, int64_t count, int64_t width, Output to) {
  // By halves, so that rounding error grows with the logarithm of the count.
  if (constexpr int64_t most_in_one_go = 2048; width != 1 && count > most_in_one_go) {
    const Scratch<T> halves(2 * width);
    sum_block(x, count / 2, width, {halves.data()});
    sum_block(x + count / 2 * width, count - count / 2, width, {halves.data() + width});
    return sum_rows(halves.data(), 2, width, width, to);
  }
  if (width != 1) return sum_rows(x, count, width, width, to);
  const Vec<T> total = sum_over<T>(count, [&](auto lanes) WEFT_INLINED { return lanes.load(x); });
  *as<T>(to.data) = first_lane(total) + (to.accumulate ? *as<T>(to.data) : 0);
}

template <class T>
void sum(const SumArgs& args) {
  const int64_t count = args.count;
  const int64_t inner = args.inner;
  const auto block = [&](int64_t index) { return as<T>(args.x, index * count * inner); };
  const auto result = [&](int64_t index) {
    return Output{as<T>(args.sum.data, index * inner), args.sum.accumulate};
  };

  const int64_t parts = parts_for(count, inner);
  if (args.outer >= parts) {
    parallel_for(args.outer, count * inner, [&](Range blocks) {
      for (int64_t i = blocks.begin; i < blocks.end; ++i)
        sum_block(block(i), count, inner, result(i));
    });
    return;
  }
  // Too few sums to go round, so the threads share each one.
  const Scratch<T> partial(parts * inner);
  for (int64_t i = 0; i < args.outer; ++i) {
    for_each_part(parts, [&](int64_t part) {
      const Range rows = split(count, parts, part);
      sum_block(block(i) + rows.begin * inner, rows.size(), inner, {partial.data() + part * inner});
    });
    for_each_part(1, [&](int64_t) { sum_block(partial.data(), parts, inner, result(i)); });
  }
}

/// The place of the first maximum, or of the first NaN.
template <class T>
int64_t best_place(const T* x, int64_t width) {
  const T* end = x + width;
  const T* found = std::find_if(x, end, [](T value) { return std::isnan(value); });
  return (found != end ? found : std::find(x, end, first_lane(max_over(x, width)))) - x;
}

template <class T>
void topk(const TopKArgs& args) {
  parallel_for(args.rows, 16 * args.width, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const T* x = as<T>(args.x, row * args.width);
      const auto comes_first = [x](int64_t a, int64_t b) { return ranks_before(x[a], a, x[b], b); };
      const std::span<int64_t> places(args.places + row * args.k, args.k);
      std::iota(places.begin(), places.end(), 0);
      std::ranges::make_heap(places, comes_first);  // the worst of the best so far is in front
      if (args.k == 1) places[0] = best_place(x, args.width);
      for (int64_t i = args.k; i < args.width && args.k > 1; ++i) {
        if (!comes_first(i, places.front())) continue;
        std::ranges::pop_heap(places, comes_first);
        places.back() = i;
        std::ranges::push_heap(places, comes_first);
      }
      std::ranges::sort_heap(places, comes_first);
      for (int64_t i = 0; i < args.k; ++i)
        args.flat_places[row * args.k + i] = row * args.width + places[i];
    }
  });
}

ReduceKernels table() { return {WEFT_WIDENED_KERNEL(sum), WEFT_KERNEL(topk)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(reduce_kernels)
#endif
