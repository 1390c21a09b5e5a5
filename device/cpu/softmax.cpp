#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/softmax.cpp"
#include <hwy/foreach_target.h>

#include <weft/core/check.h>
#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t cost_per_class = 4;
/// Results larger than this would only push the inputs out of the cache.
constexpr int64_t most_cached_bytes = int64_t{24} << 20;

/// One thread's pass over rows of logits. A row comes from memory once: finding its maximum,
/// summing its exponentials and writing its result all happen while it is in the cache.
template <class T>
class RowPass {
  using V = Vec<T>;

 public:
  struct Sums {
    V shift, total;
    V mean_shifted;  ///< the mean of x - shift
    const T* exponentials;
  };

  RowPass(int64_t rows, int64_t classes, bool in_place)
      : classes_(classes),
        past_cache_(!in_place && rows * classes * int64_t{sizeof(T)} > most_cached_bytes),
        scratch_(classes) {}
  RowPass(const RowPass&) = delete;
  RowPass& operator=(const RowPass&) = delete;
  ~RowPass() {
    if (past_cache_) hwy::FlushStream();
  }

  /// `next` is fetched meanwhile, so that memory is busy while the exponentials are computed.
  HWY_INLINE Sums sum(const T* x, const T* next) const {
    const V shift = softmax_shift(max_over(x, classes_));
    const V share(1.0 / static_cast<double>(classes_));
    T* exponentials = scratch_.data();
    V mean_shifted;
    const V total = sum_over<T>(classes_, [&](auto lanes) WEFT_INLINED {
      __builtin_prefetch(next + lanes.at, 0, 2);
      const V shifted = lanes.load(x) - shift;
      mean_shifted = fma(lanes.only(shifted, 0), share, mean_shifted);
      const V e = exp_nonpositive(shifted);
      lanes.store(exponentials, e);
      return e;
    });
    return {shift, total, sum_of_lanes(mean_shifted), exponentials};
  }

  template <class Value>
  HWY_INLINE void write(T* row, const Value& value) const {
    write_all(row, classes_, past_cache_, value);
  }

 private:
  int64_t classes_;
  bool past_cache_;
  Scratch<T> scratch_;
};

template <class T>
void forward(const SoftmaxArgs& args) {
  using V = Vec<T>;
  parallel_for(args.rows, cost_per_class * args.classes, [&](Range rows) {
    const RowPass<T> pass(args.rows, args.classes, args.x == args.y);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const T* x = as<T>(args.x, row * args.classes);
      T* y = as<T>(args.y, row * args.classes);
      const auto sums = pass.sum(x, row + 1 < rows.end ? x + args.classes : x);
      if (args.logarithmic) {
        const V log_total = softmax_log_total(sums.total);
        pass.write(y,
                   [&](auto lanes) WEFT_INLINED { return lanes.load(x) - sums.shift - log_total; });
      } else {
        const V scale = softmax_scale(sums.total);
        pass.write(y,
                   [&](auto lanes) WEFT_INLINED { return lanes.load(sums.exponentials) * scale; });
      }
    }
  });
}

template <class T>
void backward(const SoftmaxBackwardArgs& args) {
  using V = Vec<T>;
  parallel_for(args.rows, cost_per_class * args.classes, [&](Range rows) {
    const int64_t classes = args.classes;
    const bool logarithmic = args.logarithmic;
    const T impossible = logarithmic ? -infinity : 0;
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const T* y = as<T>(args.y, row * classes);
      const T* dy = as<T>(args.dy, row * classes);
      T* dx = as<T>(args.dx.data, row * classes);
      if (std::all_of(y, y + classes, [&](T value) { return value == impossible; })) {
        if (!args.dx.accumulate) std::fill_n(dx, classes, T(0));  // a masked row
        continue;
      }
      const V sum = sum_over<T>(classes, [&](auto lanes) WEFT_INLINED {
        return logarithmic ? lanes.load(dy) : lanes.load(dy) * lanes.load(y);
      });
      for_lanes<T>(classes, [&](auto lanes) WEFT_INLINED {
        const V gradient = logarithmic ? log_softmax_gradient(lanes.load(y), lanes.load(dy), sum)
                                       : softmax_gradient(lanes.load(y), lanes.load(dy), sum);
        store_or_add(lanes, dx, gradient, args.dx.accumulate);
      });
    }
  });
}

template <class T>
void row_weights(const RowWeightArgs& args) {
  int64_t counted = 0;
  for (int64_t row = 0; row < args.rows; ++row) {
    const int64_t label = args.labels[row];
    if (label == args.ignore_index) continue;
    WEFT_CHECK(label >= 0 && label < args.classes,
               "{}: label {} in row {} is out of range for {} classes", args.op, label, row,
               args.classes);
    ++counted;
  }
  const T weight = args.mean && counted > 0 ? T(1) / static_cast<T>(counted) : T(1);
  std::transform(args.labels, args.labels + args.rows, as<T>(args.weights),
                 [&](int64_t label) { return label == args.ignore_index ? T(0) : weight; });
}

/// Returns the row's weighted loss, and writes its gradient unless `dx` is null.
template <class T>
HWY_INLINE T cross_entropy_row(const CrossEntropyArgs& args, const RowPass<T>& pass, int64_t row,
                               bool is_last, T* dx) {
  using V = Vec<T>;
  const auto without_gradient = [&](T loss) {
    if (dx != nullptr) pass.write(dx, [](auto) WEFT_INLINED { return V(0); });
    return loss;
  };
  const V weight(as<T>(args.weights)[row]);
  if (first_lane(weight) == 0) return without_gradient(0);

  const T* x = as<T>(args.x, row * args.classes);
  const int64_t label = args.labels[row];
  const V smoothing(args.smoothing);
  const auto sums = pass.sum(x, is_last ? x : x + args.classes);
  const V log_total = softmax_log_total(sums.total);
  const T loss = first_lane(weight * cross_entropy_loss(V(x[label]) - sums.shift - log_total,
                                                        sums.mean_shifted - log_total, smoothing));
  if (dx == nullptr || first_lane(sums.total) == 0) return without_gradient(loss);

  // exp(y) - gold: every class as if it were not the label, and then the label's.
  const V scale = weight * softmax_scale(sums.total);
  const V classes(static_cast<double>(args.classes));
  const V elsewhere = weight * smoothed_gold(V(0), smoothing, classes);
  const V at_label = weight * smoothed_gold(V(1), smoothing, classes);
  pass.write(dx, [&](auto lanes) WEFT_INLINED {
    return cross_entropy_gradient(lanes.load(sums.exponentials), scale, elsewhere);
  });
  dx[label] = first_lane(cross_entropy_gradient(V(sums.exponentials[label]), scale, at_label));
  return loss;
}

template <class T>
void cross_entropy(const CrossEntropyArgs& args) {
  parallel_for(args.rows, cost_per_class * args.classes, [&](Range rows) {
    const RowPass<T> pass(args.rows, args.classes, args.x == args.dx);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      T* dx = args.dx != nullptr ? as<T>(args.dx, row * args.classes) : nullptr;
      as<T>(args.losses)[row] = cross_entropy_row(args, pass, row, row + 1 == rows.end, dx);
    }
  });
}

template <class T>
void scale_rows(const ScaleRowsArgs& args) {
  const T* factors = as<T>(args.factors);
  if (std::all_of(factors, factors + args.rows, [](T factor) { return factor == 1; })) return;
  T* x = as<T>(args.x);
  parallel_for(args.rows * args.width, 1, [&](Range elements) {
    for (int64_t begin = elements.begin; begin < elements.end;) {
      const int64_t row = begin / args.width;
      const int64_t end = std::min((row + 1) * args.width, elements.end);
      const Vec<T> factor(factors[row]);
      // A gradient of 0, as on padding, stays 0 whatever comes from upstream.
      for_lanes<T>(begin, end, [&](auto lanes) WEFT_INLINED {
        const Vec<T> value = lanes.load(x);
        lanes.store(x, select(value == Vec<T>(0), value, value * factor));
      });
      begin = end;
    }
  });
}

template <class T>
void clear_padding(const ClearPaddingArgs& args) {
  parallel_for(args.rows, args.width, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      T* y = as<T>(args.y, row * args.width);
      if (as<T>(args.weights)[row] == 0) {
        std::fill_n(y, args.width, T(0));
      } else {
        std::copy_n(as<T>(args.x, row * args.width), args.width, y);
      }
    }
  });
}

/// Few enough to stay in the last-level cache, unless that would make the products inefficient.
int64_t logit_rows(int64_t classes, DType dtype) {
  constexpr int64_t cached_bytes = int64_t{16} << 20;
  return std::max<int64_t>(512, cached_bytes / std::max<int64_t>(classes * size_of(dtype), 1));
}

SoftmaxKernels table() {
  return {WEFT_FLOAT_KERNEL(forward),
          WEFT_FLOAT_KERNEL(backward),
          WEFT_FLOAT_KERNEL(row_weights),
          WEFT_FLOAT_KERNEL(cross_entropy),
          WEFT_FLOAT_KERNEL(scale_rows),
          WEFT_FLOAT_KERNEL(clear_padding),
          logit_rows};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(softmax_kernels)
#endif
