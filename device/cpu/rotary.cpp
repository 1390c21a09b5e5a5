#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/rotary.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>
#include <weft/device/cpu/strided_loop.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class T, class S>
HWY_INLINE void rotate_row(const S* x, const T* table, S* y, int64_t half, bool backwards) {
  for_lanes<T>(half, [&](auto lanes) WEFT_INLINED {
    Vec<T> first = lanes.load(x);
    Vec<T> second = lanes.load(x + half);
    const Vec<T> sine = lanes.load(table);
    rotate_pair(first, second, backwards ? -sine : sine, lanes.load(table + half));
    lanes.store(y, first);
    lanes.store(y + half, second);
  });
}

template <class T, class S>
void rotate(const RotaryArgs& args) {
  const int last = args.shape.rank() - 1;
  const StridedLoop<3> rows(args.shape.with(last, 1),
                            {&args.x.strides, &args.table.strides, &args.y.strides});
  const auto rotate_run = [&](const StridedLoop<3>::Run& run) {
    for (int64_t i = 0; i < run.length; ++i) {
      const auto at = [&](int operand) { return run.offsets[operand] + i * run.steps[operand]; };
      rotate_row(as<S>(args.x.data, at(0)), as<T>(args.table.data, at(1)),
                 as<S>(args.y.data, at(2)), args.shape[last] / 2, args.backwards);
    }
  };
  rows.for_each_run(rotate_run, Denormals::Flush, args.shape[last]);
}

RotaryKernels table() { return {WEFT_STORED_KERNEL(rotate)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(rotary_kernels)
#endif
