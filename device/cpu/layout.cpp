#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/layout.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/convert-inl.h>
#include <weft/device/cpu/strided_loop.h>
#include <weft/device/cpu/transpose-inl.h>

#include <numeric>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class From, class To>
void copy_run(const CopyArgs& args, const StridedLoop<2>::Run& run) {
  convert_run(as<From>(args.from.data, run.offsets[0]), run.steps[0],
              as<To>(args.to.data, run.offsets[1]), run.steps[1], run.length);
}

/// For a copy whose source is adjacent along axis `read`, and whose destination along the last.
template <class T>
void transpose(const CopyArgs& args, int read) {
  const int last = args.shape.rank() - 1;
  const MergedAxes<2> planes(args.shape.with(read, 1).with(last, 1),
                             {&args.from.strides, &args.to.strides});
  const int64_t rows = args.shape[last];
  const int64_t columns = args.shape[read];
  const int64_t strips = ceil_div(columns, square_side);
  const auto copy_strips = [&](Range range) {
    for (int64_t strip = range.begin; strip < range.end; ++strip) {
      const auto [from, to] = planes.offsets(strip / strips);
      const int64_t column = strip % strips * square_side;
      transpose_strip(as<T>(args.from.data, from + column), args.from.strides[last],
                      as<T>(args.to.data, to + column * args.to.strides[read]),
                      args.to.strides[read], rows, std::min(square_side, columns - column));
    }
  };
  parallel_for(args.shape.numel() / (rows * columns) * strips, 2 * square_side * rows, copy_strips,
               Denormals::Keep);
}

/// The axis, other than the last, along which a transposing copy reads; or -1.
int transposed_axis(const CopyArgs& args) {
  const int last = args.shape.rank() - 1;
  if (last < 1 || args.from_dtype != args.to_dtype || size_of(args.to_dtype) < 4 ||
      args.shape.numel() == 0 || args.shape[last] < square_side || args.to.strides[last] != 1 ||
      args.from.strides[last] <= 1)
    return -1;
  int axis = last - 1;
  while (axis >= 0 && (args.from.strides[axis] != 1 || args.shape[axis] < square_side)) --axis;
  return axis;
}

void copy(const CopyArgs& given) {
  const Shape order = memory_order(given.shape, given.to.strides);
  const CopyArgs args{given.shape.permuted(order),
                      given.from_dtype,
                      given.to_dtype,
                      {given.from.data, given.from.strides.permuted(order)},
                      {given.to.data, given.to.strides.permuted(order)}};
  if (const int axis = transposed_axis(args); axis >= 0)
    return size_of(args.to_dtype) == 4 ? transpose<float>(args, axis)
                                       : transpose<double>(args, axis);
  const auto copier = visit_dtype(args.from_dtype, [&]<class From>(From) {
    return visit_dtype(args.to_dtype, []<class To>(To) { return &copy_run<From, To>; });
  });
  StridedLoop<2>(args.shape, {&args.from.strides, &args.to.strides})
      .for_each_run([&](const auto& run) { copier(args, run); }, Denormals::Keep);
}

void fill(const FillArgs& args) {
  visit_dtype(args.dtype, [&]<class T>(T) {
    const T value = converted<T>(args.value);
    const auto fill_run = [&](const StridedLoop<1>::Run& run) {
      T* to = as<T>(args.to.data, run.offsets[0]);
      if (run.steps[0] == 1 && args.step == 0) {
        std::fill_n(to, run.length, value);
      } else if (std::is_same_v<T, int64_t> && run.steps[0] == 1 && args.step == 1) {
        int64_t* counted = as<int64_t>(to);  // few chips convert vectors of f64 to i64
        std::iota(counted, counted + run.length, static_cast<int64_t>(args.at(run.position)));
      } else {
        const FillArgs own = args;  // which `to` cannot overlap
        const auto [position, length, offsets, steps] = run;
        for (int64_t i = 0; i < length; ++i) to[i * steps[0]] = converted<T>(own.at(position + i));
      }
    };
    StridedLoop<1>(args.shape, {&args.to.strides}).for_each_run(fill_run, Denormals::Keep);
  });
}

void band(const BandArgs& args) {
  visit_dtype(args.dtype, [&]<class S>(S) {
    const int64_t step = args.x.strides[2];
    const auto copy_rows = [&](Range rows) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const int64_t begin = std::clamp<int64_t>(row % args.rows + args.first, 0, args.columns);
        const int64_t end = std::clamp(row % args.rows + args.last + 1, begin, args.columns);
        S* y = as<S>(args.y, row * args.columns);
        std::fill_n(y, begin, S{});
        if (begin < end)
          convert_run(as<S>(args.x.data, args.start_of(row) + begin * step), step, y + begin, 1,
                      end - begin);
        std::fill_n(y + end, args.columns - end, S{});
      }
    };
    parallel_for(args.matrices * args.rows, args.columns, copy_rows, Denormals::Keep);
  });
}

LayoutKernels table() { return {copy, fill, band}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(layout_kernels)
#endif
