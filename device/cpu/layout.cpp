#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/layout.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>
#include <weft/device/cpu/strided_loop.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class From, class To>
void convert(const CopyArgs& args) {
  const auto copy_run = [&](const StridedLoop<2>::Run& run) {
    const From* from = as<From>(args.from.data, run.offsets[0]);
    To* to = as<To>(args.to.data, run.offsets[1]);
    const auto [from_step, to_step] = run.steps;
    const int64_t length = run.length;
    if constexpr (compute_dtype(dtype_of<From>()) == DType::F32 &&
                  compute_dtype(dtype_of<To>()) == DType::F32) {
      if (from_step == 1 && to_step == 1) {
        return for_lanes<float>(
            length, [&](auto lanes) WEFT_INLINED { lanes.store(to, lanes.load(from)); });
      }
    }
    for (int64_t i = 0; i < length; ++i) to[i * to_step] = converted<To>(from[i * from_step]);
  };
  StridedLoop<2>(args.shape, {&args.from.strides, &args.to.strides})
      .for_each_run(copy_run, Denormals::Keep);
}

void copy(const CopyArgs& args) {
  visit_dtype(args.from_dtype, [&]<class From>(From) {
    visit_dtype(args.to_dtype, [&]<class To>(To) { convert<From, To>(args); });
  });
}

void fill(const FillArgs& args) {
  visit_dtype(args.dtype, [&]<class T>(T) {
    const T value = static_cast<T>(args.value);
    const auto fill_run = [&](const StridedLoop<1>::Run& run) {
      T* to = as<T>(args.to.data, run.offsets[0]);
      if (run.steps[0] == 1 && args.step == 0) {
        std::fill_n(to, run.length, value);
      } else {
        for (int64_t i = 0; i < run.length; ++i)
          to[i * run.steps[0]] = converted<T>(args.at(run.position + i));
      }
    };
    StridedLoop<1>(args.shape, {&args.to.strides}).for_each_run(fill_run, Denormals::Keep);
  });
}

void gather_rows(const RowIndexArgs& args) {
  const int64_t row_bytes = args.width * size_of(args.dtype);
  parallel_for(args.count, args.width, [&](Range rows) {
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      const int64_t id = args.ids[i];
      if (id < 0 || id >= args.table_rows)
        throw_fault({Fault::Kind::Index, args.op, i, id, args.table_rows});
      std::copy_n(as<std::byte>(args.from, id * row_bytes), row_bytes,
                  as<std::byte>(args.to, i * row_bytes));
    }
  });
}

template <class T>
void scatter_add_rows(const RowIndexArgs& args) {
  // Each table row belongs to one thread: no atomics, and the same order of sums every time.
  const int64_t parts = parts_for(args.count, args.width);
  for_each_part(parts, [&](int64_t part) {
    for (int64_t i = 0; i < args.count; ++i) {
      if (args.ids[i] % parts != part) continue;
      sum_rows(as<T>(args.from, i * args.width), 1, 0, args.width,
               {as<T>(args.to, args.ids[i] * args.width), true});
    }
  });
}

LayoutKernels table() { return {copy, fill, gather_rows, WEFT_KERNEL(scatter_add_rows)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(layout_kernels)
#endif
