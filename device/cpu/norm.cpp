#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/norm.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/folds-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class T, class S>
void layer_norm(const LayerNormArgs& args) {
  using V = Vec<T>;
  parallel_for(args.rows, 2 * args.width, [&](Range rows) {
    const int64_t width = args.width;
    const V share(1.0 / static_cast<double>(width));
    const S* weight = as<S>(args.weight);
    const S* bias = as<S>(args.bias);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const S* x = as<S>(args.x, row * width);
      S* y = as<S>(args.y, row * width);
      const auto element = [&](auto lanes) WEFT_INLINED { return lanes.load(x); };
      const V mean = args.centred ? share * sum_over<T, 4>(width, element) : V(0);
      const V variance = share * sum_over<T, 4>(width, [&](auto lanes) WEFT_INLINED {
                           const V centred = lanes.load(x) - mean;
                           return centred * centred;
                         });
      const V inverse_std = inverse_deviation(variance, V(args.epsilon));
      for_lanes<T>(width, [&](auto lanes) WEFT_INLINED {
        const V n = normalized(lanes.load(x), mean, inverse_std);
        lanes.store(y, fma(n, lanes.load(weight), bias != nullptr ? lanes.load(bias) : V(0)));
      });
      T* statistics = as<T>(args.statistics, 2 * row);
      statistics[0] = first_lane(mean);
      statistics[1] = first_lane(inverse_std);
    }
  });
}

/// Writes the row's dx, and adds its share to `dweight` and `dbias`.
template <class T, class S>
HWY_INLINE void backward_row(const LayerNormBackwardArgs& args, int64_t row, T* dweight, T* dbias) {
  using V = Vec<T>;
  const int64_t width = args.width;
  const S* x = as<S>(args.x, row * width);
  const S* dy = as<S>(args.dy, row * width);
  const S* weight = as<S>(args.weight);
  const V mean(as<T>(args.statistics)[2 * row]);
  const V inverse_std(as<T>(args.statistics)[2 * row + 1]);

  V sum_dn;
  V sum_dn_n;
  for_lanes<T>(width, [&](auto lanes) WEFT_INLINED {
    const V upstream = lanes.load(dy);
    const V n = lanes.only(normalized(lanes.load(x), mean, inverse_std), 0);
    const V dn = upstream * lanes.load(weight);
    sum_dn = sum_dn + dn;
    sum_dn_n = fma(dn, n, sum_dn_n);
    lanes.store(dweight, fma(upstream, n, lanes.load(dweight)));
    lanes.store(dbias, upstream + lanes.load(dbias));
  });
  if (args.dx.data == nullptr) return;

  const V share(1.0 / static_cast<double>(width));
  const V mean_dn = args.centred ? share * sum_of_lanes(sum_dn) : V(0);
  const V mean_dn_n = share * sum_of_lanes(sum_dn_n);
  S* dx = as<S>(args.dx.data, row * width);
  const bool accumulate = args.dx.accumulate;
  for_lanes<T>(width, [&](auto lanes) WEFT_INLINED {
    const V n = normalized(lanes.load(x), mean, inverse_std);
    const V dn = lanes.load(dy) * lanes.load(weight);
    store_or_add(lanes, dx, layer_norm_gradient(n, dn, mean_dn, mean_dn_n, inverse_std),
                 accumulate);
  });
}

template <class T, class S>
void layer_norm_backward(const LayerNormBackwardArgs& args) {
  const int64_t width = args.width;
  const int64_t parts = parts_for(args.rows, 4 * width);
  const int64_t stride = 2 * width + 64;  // the gap keeps threads off each other's cache lines
  const Scratch<T> partial(parts * stride);
  for_each_part(parts, [&](int64_t part) {
    T* sums = partial.data() + part * stride;
    std::fill_n(sums, 2 * width, T(0));
    const Range rows = split(args.rows, parts, part);
    for (int64_t row = rows.begin; row < rows.end; ++row)
      backward_row<T, S>(args, row, sums, sums + width);
  });
  parallel_for(width, 2 * parts, [&](Range columns) {
    const auto add_up = [&](const T* sums, Output to) {
      if (to.data == nullptr) return;
      sum_rows(sums + columns.begin, parts, stride, columns.size(),
               {as<T>(to.data, columns.begin), to.accumulate});
    };
    add_up(partial.data(), args.dweight);
    add_up(partial.data() + width, args.dbias);
  });
}

NormKernels table() {
  return {WEFT_STORED_KERNEL(layer_norm), WEFT_STORED_KERNEL(layer_norm_backward)};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(norm_kernels)
#endif
