#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/softmax.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/folds-inl.h>
#include <weft/device/cpu/onednn.h>
#include <weft/device/cpu/row_tiles-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class T, template <class> class Group>
HWY_INLINE void softmax(const Group<T>& group) {
  T* kept = group.output;
  const Vec<T> scale = softmax_scale(exponentiate(group, kept).total);
  group.write([&](auto lanes) WEFT_INLINED { return lanes.load(kept) * scale; });
}

template <class T, template <class> class Group>
HWY_INLINE void log_softmax(const Group<T>& group) {
  const T* x = group.inputs[0];
  const Exponentials<T> sums = exponentiate(group, nullptr);
  const Vec<T> log_total = softmax_log_total(sums.total);
  group.write([&](auto lanes) WEFT_INLINED { return lanes.load(x) - sums.shift - log_total; });
}

template <class T, template <class> class Group>
HWY_INLINE void hardmax(const Group<T>& group) {
  using V = Vec<T>;
  constexpr int64_t width = Group<T>::width;
  const T* x = group.inputs[0];
  const V zero_or_nan = group.sum(
      [&](auto lanes) WEFT_INLINED { return select(lanes.load(x) < V(infinity), V(0), V(NAN)); });
  T largest[V::lanes];
  store_vector(largest, group.largest(x) + zero_or_nan);
  int64_t first[width] = {};
  for (int64_t lane = 0; lane < group.rows; ++lane) {
    while (first[lane] < group.classes && x[first[lane] * group.step + lane] != largest[lane])
      ++first[lane];
  }
  group.write([&](auto) WEFT_INLINED { return zero_or_nan; });
  for (int64_t lane = 0; lane < group.rows; ++lane) {
    if (first[lane] < group.classes) group.output[first[lane] * group.step + lane] = 1;
  }
}

template <class T>
void forward(const SoftmaxArgs& args) {
  const Normalization kind = args.kind;
  if ((kind == Normalization::Softmax || kind == Normalization::LogSoftmax) &&
      goes_to_vendor(args.dtype, args.layout)) {
    return onednn_softmax(args);
  }
  const Output y{kind == Normalization::LogSumExp ? nullptr : args.y};
  const RowOperands operands{args.layout, {{args.x, args.dtype}, {}}, y, args.dtype, false};
  for_each_group<T>(operands, [&](const auto& group) WEFT_INLINED {
    if (kind == Normalization::Softmax) return softmax(group);
    if (kind == Normalization::LogSoftmax) return log_softmax(group);
    if (kind == Normalization::Hardmax) return hardmax(group);
    const Exponentials<T> sums = exponentiate(group, nullptr);
    group.store_per_row(as<T>(args.y), sums.shift + log(sums.total));
  });
}

template <class T>
void backward(const SoftmaxBackwardArgs& args) {
  using V = Vec<T>;
  if (goes_to_vendor(args.dtype, args.layout)) {
    const int64_t count = args.layout.rows() * args.layout.classes;
    const Scratch<T> dx(count);
    onednn_softmax_backward(args, dx.data());
    return parallel_for(count, 1, [&](Range own) {
      sum_rows(dx.data() + own.begin, 1, 0, own.size(),
               {as<T>(args.dx.data, own.begin), args.dx.accumulate});
    });
  }
  const bool logarithmic = args.logarithmic;
  const RowOperands operands{
      args.layout, {{args.y, args.dtype}, {args.dy, args.dtype}}, args.dx, args.dtype, false};
  for_each_group<T>(operands, [&](const auto& group) WEFT_INLINED {
    const T* y = group.inputs[0];
    const T* dy = group.inputs[1];
    // A row that gets nothing, such as padding, passes nothing on, whatever it holds.
    const Mask<T> silent =
        hn::Or(group.all_equal(y, logarithmic ? -infinity : 0), group.all_equal(dy, 0));
    const V sum = group.sum(with_traffic(group, [&](auto lanes) WEFT_INLINED {
      return softmax_upstream_term(logarithmic, lanes.load(y), lanes.load(dy));
    }));
    group.write([&](auto lanes) WEFT_INLINED {
      return select(silent, V(0),
                    softmax_input_gradient(logarithmic, lanes.load(y), lanes.load(dy), sum));
    });
  });
}

SoftmaxKernels table() { return {WEFT_KERNEL(forward), WEFT_KERNEL(backward)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(softmax_kernels)
#endif
