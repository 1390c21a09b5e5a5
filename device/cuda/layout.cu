#include <weft/device/cuda/strided.h>

namespace weft::cuda {
namespace {

constexpr int per_thread = 4;

template <class From, class To>
WEFT_GLOBAL void copy_elements(const __grid_constant__ StridedWalk<2, per_thread> walk,
                               const From* from, To* to) {
  await_earlier_kernels();
  walk.visit([&](auto count, int64_t, const auto& offsets) {
    store(to + offsets[1], load<decltype(count)::value>(from + offsets[0], walk.step(0)),
          walk.step(1));
  });
}

void copy(const CopyArgs& args) {
  const StridedWalk<2, per_thread> walk(args.shape, {&args.from.strides, &args.to.strides});
  visit_dtype(args.from_dtype, [&]<class From>(From) {
    visit_dtype(args.to_dtype, [&]<class To>(To) {
      launch(copy_elements<From, To>, walk.grid(), walk, static_cast<const From*>(args.from.data),
             static_cast<To*>(args.to.data));
    });
  });
}

template <class S>
WEFT_GLOBAL void fill_elements(const __grid_constant__ StridedWalk<1, per_thread> walk,
                               FillArgs args) {
  await_earlier_kernels();
  walk.visit([&](auto count, int64_t position, const auto& offsets) {
    store(static_cast<S*>(args.to.data) + offsets[0],
          pack_of<double, decltype(count)::value>([&](int i) { return args.at(position + i); }),
          walk.step(0));
  });
}

void fill(const FillArgs& args) {
  const StridedWalk<1, per_thread> walk(args.shape, {&args.to.strides});
  visit_dtype(args.dtype, [&]<class S>(S) { launch(fill_elements<S>, walk.grid(), walk, args); });
}

template <class S>
WEFT_GLOBAL void copy_band(const __grid_constant__ BandArgs args) {
  await_earlier_kernels();
  const int64_t at = thread_index();
  if (at >= args.matrices * args.rows * args.columns) return;
  const int64_t row = at / args.columns;
  const int64_t column = at - row * args.columns;
  const int64_t diagonal = column - row % args.rows;
  static_cast<S*>(args.y)[at] =
      args.first <= diagonal && diagonal <= args.last
          ? static_cast<const S*>(args.x.data)[args.start_of(row) + column * args.x.strides[2]]
          : S{};
}

void band(const BandArgs& args) {
  visit_dtype(args.dtype, [&]<class S>(S) {
    launch(copy_band<S>, thread_each(args.matrices * args.rows * args.columns), args);
  });
}

}  // namespace

LayoutKernels layout_kernels() { return {copy, fill, band}; }

}  // namespace weft::cuda
