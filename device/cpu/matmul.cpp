#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/matmul.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/blocked_product-inl.h>
#include <weft/device/cpu/folds-inl.h>
#include <weft/device/cpu/onednn.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// What a multiply-add inside a product costs, in parts_for's units.
constexpr int64_t multiply_adds_per_cost = 8;

/// How many ways each of a product's three loops is split over threads.
struct Grid {
  int64_t m = 1, n = 1, k = 1;
};

/// The grid on which a thread packs the fewest elements. Splitting k suits weight gradients, whose
/// results are small beside their inputs, but costs a pass to add up the partial results.
Grid choose_grid(const MatmulArgs& args, int64_t parts) {
  Grid best;
  int64_t least = INT64_MAX;
  for (int64_t k = 1; k <= parts; ++k) {
    for (int64_t n = 1; parts % k == 0 && n <= parts / k; ++n) {
      if (parts / k % n != 0) continue;
      const Grid grid{parts / k / n, n, k};
      const int64_t rows = ceil_div(args.m, grid.m);
      const int64_t columns = ceil_div(args.n, grid.n);
      // A weight gradient's factors were made a range of k by each thread, and are in its cache.
      const int64_t distance = args.a.transposed && k < parts ? 2 : 1;
      const int64_t traffic =
          distance * args.k / k * (rows + columns) + (k > 1 ? 4 * rows * columns : 0);
      if (traffic < least) {
        least = traffic;
        best = grid;
      }
    }
  }
  return best;
}

/// oneDNN has kernels for a few rows or columns, which would not repay packing.
bool suits_onednn(int64_t m, int64_t n, int64_t k) { return k > 0 && std::min(m, n) < 32; }

/// One product of the batch.
template <class Element, class Arithmetic>
class Product {
  using T = typename Arithmetic::Word;
  using Blocked = BlockedProduct<Element, Arithmetic>;

 public:
  Product(const MatmulArgs& args, int64_t index) : args_(args), index_(index) {}

  void run_whole() const { run_block({0, args_.m}, {0, args_.n}); }

  void run_split(int64_t parts) const {
    const Grid grid = choose_grid(args_, parts);
    const int64_t size = args_.m * args_.n;
    const Scratch<T> partial(grid.k == 1 ? 0 : (rounds() ? grid.k : grid.k - 1) * size);
    const Output first = rounds() ? Output{partial.data() + (grid.k - 1) * size} : result();
    for_each_part(parts, [&](int64_t part) {
      const Range rows = split(args_.m, grid.m, part / grid.n % grid.m);
      const Range columns = split(args_.n, grid.n, part % grid.n, 16);
      if (grid.k == 1) return run_block(rows, columns);
      const int64_t layer = part / (grid.m * grid.n);
      multiply(rows, columns, split(args_.k, grid.k, layer, Arithmetic::per_word),
               layer == 0 ? first : Output{partial.data() + (layer - 1) * size}, false);
    });
    if (grid.k == 1) return;
    parallel_for(args_.m, args_.n * grid.k, [&](Range rows) {
      T* sums = as<T>(first.data, rows.begin * args_.n);
      sum_rows(partial.data() + rows.begin * args_.n, grid.k - 1, size, rows.size() * args_.n,
               {sums, true});
      finish(rows, {0, args_.n}, {sums, args_.n}, as<Element>(args_.bias));
    });
  }

 private:
  /// Whether the sums cannot be kept in the result, which is narrower.
  bool rounds() const { return is_narrow(args_.result_dtype()); }

  Output result() const {
    return {as<T>(args_.c.data, index_ * args_.m * args_.n), args_.c.accumulate};
  }

  MatrixInput corner(MatrixInput matrix, int64_t row, int64_t column) const {
    if (matrix.transposed) std::swap(row, column);
    matrix.data =
        as<Element>(matrix.data, index_ * matrix.batch_stride + row * matrix.leading + column);
    return matrix;
  }

  static Matrix<const Element> as_matrix(const MatrixInput& input) {
    const Matrix<const Element> stored{as<Element>(input.data), input.leading};
    return input.transposed ? stored.transposed() : stored;
  }

  void run_block(Range rows, Range columns) const {
    multiply(rows, columns, {0, args_.k}, rounds() ? Output{} : result(), true);
  }

  void multiply(Range rows, Range columns, Range inner, Output to, bool finishes) const {
    const int64_t m = rows.size();
    const int64_t n = columns.size();
    const int64_t k = inner.size();
    if (m == 0 || n == 0) return;
    const MatrixInput a = corner(args_.a, rows.begin, inner.begin);
    const MatrixInput b = corner(args_.b, inner.begin, columns.begin);
    T* c = to.data != nullptr ? as<T>(to.data, rows.begin * args_.n + columns.begin) : nullptr;
    typename Blocked::Result result{{c, args_.n}, to.accumulate};
    const Element* bias = as<Element>(args_.bias);
    if constexpr (std::is_same_v<Element, float>) {
      if (suits_onednn(m, n, k)) {
        sgemm(m, n, k, a, b, c, args_.n, to.accumulate);
        if (finishes) finish(rows, columns, result.c, bias);
        return;
      }
    }
    if constexpr (std::is_same_v<Element, T>) {
      if (finishes && bias != nullptr) result.bias = std::exchange(bias, nullptr) + columns.begin;
    }
    const auto finish_part = [&](Range some_rows, Range some_columns, Matrix<T> sums) {
      finish(some_rows + rows.begin, some_columns + columns.begin, sums, bias);
    };
    if (finishes) result.finish = std::cref(finish_part);
    Blocked({as_matrix(a), m, k}, {as_matrix(b).transposed(), n, k}, result).run();
  }

  /// Applies a bias and the activation to whole sums, and rounds them.
  void finish(Range rows, Range columns, Matrix<T> sums, const Element* bias) const {
    const bool adds = rounds() && args_.c.accumulate;
    Element* before = as<Element>(args_.before_activation);
    const auto finish_with = [&](auto activation) HWY_ATTR {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const int64_t offset = (index_ * args_.m + row) * args_.n + columns.begin;
        const T* sum = sums.row(row - rows.begin);
        Element* c = as<Element>(args_.c.data, offset);
        for_lanes<T>(columns.size(), [&](auto lanes) WEFT_INLINED {
          Vec<T> z = lanes.load(sum);
          if (bias != nullptr) z = z + lanes.load(bias + columns.begin);
          if (before != nullptr) lanes.store(before + offset, z);
          store_or_add(lanes, c, activation(z), adds);
        });
      }
    };
    if (args_.activation) {
      with_formula<T, Activations>(*args_.activation, [&]<class Formula>(Formula) {
        finish_with([](Vec<T> z) WEFT_INLINED { return Formula::value(z); });
      });
    } else if (bias != nullptr || rounds()) {
      finish_with([](Vec<T> z) WEFT_INLINED { return z; });
    }
  }

  const MatmulArgs& args_;
  int64_t index_;
};

template <class Element, class Arithmetic>
void multiply_with(const MatmulArgs& args) {
  const int64_t cost_per_result = 1 + args.k / multiply_adds_per_cost;
  const int64_t parts = parts_for(args.m * args.n, cost_per_result);
  if (args.batch < parts) {
    for (int64_t i = 0; i < args.batch; ++i) Product<Element, Arithmetic>(args, i).run_split(parts);
    return;
  }
  parallel_for(args.batch, args.m * args.n * cost_per_result, [&](Range batch) {
    for (int64_t i = batch.begin; i < batch.end; ++i)
      Product<Element, Arithmetic>(args, i).run_whole();
  });
}

template <class T, class S>
void matmul(const MatmulArgs& args) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  if (std::is_same_v<S, BFloat16> && BFloat16Pairs::is_available())
    return multiply_with<BFloat16, BFloat16Pairs>(args);
#endif
  multiply_with<S, Reals<T>>(args);
}

MatmulKernels table() { return {WEFT_STORED_KERNEL(matmul)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(matmul_kernels)
#endif
