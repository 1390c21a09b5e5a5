#include <weft/device/cuda/strided.h>

namespace weft::cuda {
namespace {

constexpr int per_thread = 4;
using Pairs = StridedWalk<3, per_thread>;

template <class S>
WEFT_GLOBAL void rotate_pairs(const __grid_constant__ Pairs pairs, const void* x, const void* table,
                              S* y, int64_t half, bool backwards) {
  await_earlier_kernels();
  using T = Compute<S>;
  pairs.visit([&](auto count, int64_t, const auto& at) {
    constexpr int n = decltype(count)::value;
    auto first = read<S, n>(x, at[0], pairs.step(0));
    auto second = read<S, n>(x, at[0] + half, pairs.step(0));
    const auto sine = read<T, n>(table, at[1], pairs.step(1));
    const auto cosine = read<T, n>(table, at[1] + half, pairs.step(1));
    unrolled<n>([&](int i) {
      rotate_pair(first[i], second[i], backwards ? -sine[i] : sine[i], cosine[i]);
    });
    store(y + at[2], first, pairs.step(2));
    store(y + at[2] + half, second, pairs.step(2));
  });
}

template <class S>
void rotate(const RotaryArgs& args) {
  const int last = args.shape.rank() - 1;
  const int64_t half = args.shape[last] / 2;
  const Pairs pairs(args.shape.with(last, half),
                    {&args.x.strides, &args.table.strides, &args.y.strides});
  launch(rotate_pairs<S>, pairs.grid(), pairs, args.x.data, args.table.data,
         static_cast<S*>(args.y.data), half, args.backwards);
}

}  // namespace

RotaryKernels rotary_kernels() { return {WEFT_BY_STORAGE(rotate)}; }

}  // namespace weft::cuda
