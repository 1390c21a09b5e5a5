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
      const int64_t rows = (args.m + grid.m - 1) / grid.m;
      const int64_t columns = (args.n + grid.n - 1) / grid.n;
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

/// oneDNN is at its best when every side is long, and has kernels for a few rows or columns.
bool suits_onednn(int64_t m, int64_t n, int64_t k) {
  return k > 0 && (std::min({m, n, k}) > 256 || std::min(m, n) < 32);
}

template <class T>
Matrix<const T> as_matrix(const MatrixInput& input) {
  const Matrix<const T> stored{as<T>(input.data), input.leading};
  return input.transposed ? stored.transposed() : stored;
}

/// One product of the batch.
template <class T>
class Product {
 public:
  Product(const MatmulArgs& args, int64_t index) : args_(args), index_(index) {}

  void run_whole() const { run_block({0, args_.m}, {0, args_.n}); }

  void run_split(int64_t parts) const {
    const Grid grid = choose_grid(args_, parts);
    const int64_t size = args_.m * args_.n;
    const Scratch<T> partial((grid.k - 1) * size);
    for_each_part(parts, [&](int64_t part) {
      const Range rows = split(args_.m, grid.m, part / grid.n % grid.m);
      const Range columns = split(args_.n, grid.n, part % grid.n, 16);
      if (grid.k == 1) return run_block(rows, columns);
      const int64_t layer = part / (grid.m * grid.n);
      multiply(rows, columns, split(args_.k, grid.k, layer),
               layer == 0 ? result() : Output{partial.data() + (layer - 1) * size});
    });
    if (grid.k == 1) return;
    parallel_for(args_.m, args_.n * grid.k, [&](Range rows) {
      const int64_t first = rows.begin * args_.n;
      sum_rows(partial.data() + first, grid.k - 1, size, rows.size() * args_.n,
               {as<T>(result().data, first), true});
      finish(rows, {0, args_.n});
    });
  }

 private:
  Output result() const {
    return {as<T>(args_.c.data, index_ * args_.m * args_.n), args_.c.accumulate};
  }

  MatrixInput corner(MatrixInput matrix, int64_t row, int64_t column) const {
    if (matrix.transposed) std::swap(row, column);
    matrix.data = as<T>(matrix.data, index_ * matrix.batch_stride + row * matrix.leading + column);
    return matrix;
  }

  void run_block(Range rows, Range columns) const {
    multiply(rows, columns, {0, args_.k}, result());
    finish(rows, columns);
  }

  void multiply(Range rows, Range columns, Range inner, Output to) const {
    const int64_t m = rows.size();
    const int64_t n = columns.size();
    const int64_t k = inner.size();
    if (m == 0 || n == 0) return;
    const MatrixInput a = corner(args_.a, rows.begin, inner.begin);
    const MatrixInput b = corner(args_.b, inner.begin, columns.begin);
    T* c = as<T>(to.data, rows.begin * args_.n + columns.begin);
    if constexpr (std::is_same_v<T, float>) {
      if (suits_onednn(m, n, k)) return sgemm(m, n, k, a, b, c, args_.n, to.accumulate);
    }
    BlockedProduct<T>::run(
        {m, n, k, as_matrix<T>(a), as_matrix<T>(b), {c, args_.n}, to.accumulate});
  }

  /// Applies the bias and the activation while the block is still in this thread's cache.
  void finish(Range rows, Range columns) const {
    if (args_.activation) {
      with_formula<T, Activations>(*args_.activation, [&]<class Formula>(Formula) {
        finish_with(rows, columns, [](Vec<T> z) WEFT_INLINED { return Formula::value(z); });
      });
    } else if (args_.bias != nullptr) {
      finish_with(rows, columns, [](Vec<T> z) WEFT_INLINED { return z; });
    }
  }

  template <class Activation>
  void finish_with(Range rows, Range columns, Activation activation) const {
    const T* bias = as<T>(args_.bias);
    T* before = as<T>(args_.before_activation);
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const int64_t offset = (index_ * args_.m + row) * args_.n;
      T* c = as<T>(args_.c.data, offset);
      for_lanes<T>(columns.begin, columns.end, [&](auto lanes) WEFT_INLINED {
        const Vec<T> z = bias != nullptr ? lanes.load(c) + lanes.load(bias) : lanes.load(c);
        if (before != nullptr) lanes.store(before + offset, z);
        lanes.store(c, activation(z));
      });
    }
  }

  const MatmulArgs& args_;
  int64_t index_;
};

template <class T>
void matmul(const MatmulArgs& args) {
  const int64_t cost_per_result = 1 + args.k / multiply_adds_per_cost;
  const int64_t parts = parts_for(args.m * args.n, cost_per_result);
  if (args.batch < parts) {
    for (int64_t i = 0; i < args.batch; ++i) Product<T>(args, i).run_split(parts);
    return;
  }
  parallel_for(args.batch, args.m * args.n * cost_per_result, [&](Range batch) {
    for (int64_t i = batch.begin; i < batch.end; ++i) Product<T>(args, i).run_whole();
  });
}

MatmulKernels table() { return {WEFT_WIDENED_KERNEL(matmul)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(matmul_kernels)
#endif
