// Matrix products of any size, cut into tiles that fit the caches. They serve f64, which oneDNN
// lacks, and f32 where a side is too short to repay its packing of both factors.
#if defined(WEFT_BLOCKED_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_BLOCKED_PRODUCT_INL
#undef WEFT_BLOCKED_PRODUCT_INL
#else
#define WEFT_BLOCKED_PRODUCT_INL
#endif

#include <weft/device/cpu/tile_product-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// c[m, n] = a[m, k] b[k, n], or c += a b. A block of b is packed into panels, and stays in the
/// second-level cache while strips of a pass through the first.
template <class T>
class BlockedProduct {
 public:
  static void run(const TileProduct<T>& whole) {
    const int64_t layers = std::max<int64_t>((whole.k + most_depth - 1) / most_depth, 1);
    for (int64_t layer = 0; layer < layers; ++layer) {
      const Range inner = split(whole.k, layers, layer, square_side);
      BlockedProduct({whole.m, whole.n, inner.size(), whole.a.from_column(inner.begin),
                      whole.b.from_row(inner.begin), whole.c, whole.accumulate || layer > 0})
          .multiply();
    }
  }

 private:
  static constexpr int64_t panel = TileProduct<T>::widest * Vec<T>::lanes;
  static constexpr int64_t strip = 12;
  static constexpr int64_t most_depth = 2048 / sizeof(T);
  static constexpr int64_t block_bytes = 256 << 10;

  explicit BlockedProduct(const TileProduct<T>& layer) : p_(layer) {}

  void multiply() const {
    for (int64_t column = 0; column < p_.n; column += block_columns_) {
      const int64_t columns = std::min(block_columns_, p_.n - column);
      pack<panel>(p_.b.from_column(column), columns, packed_b_.data());
      for (int64_t row = 0; row < p_.m; row += block_rows_) {
        multiply_block(p_.a.from_row(row), std::min(block_rows_, p_.m - row), columns,
                       p_.c.from_row(row).from_column(column));
      }
    }
  }

  void multiply_block(Matrix<const T> a, int64_t rows, int64_t columns, Matrix<T> c) const {
    // Read across its rows, a would use few of the cache's sets.
    const bool packs_a = a.column_step != 1;
    if (packs_a) pack<strip>(a.transposed(), rows, packed_a_.data());
    for (int64_t row = 0; row < rows; row += strip) {
      const Matrix<const T> left =
          packs_a ? Matrix<const T>{packed_a_.data() + row * spaced_depth(), 1, strip}
                  : a.from_row(row);
      const int64_t height = std::min(strip, rows - row);
      for (int64_t column = 0; column < columns; column += panel) {
        const Matrix<T> to = c.from_row(row).from_column(column);
        for (int64_t i = 0; i < height; ++i) hwy::Prefetch(to.row(i));
        TileProduct<T>{height,
                       std::min(panel, columns - column),
                       p_.k,
                       left,
                       {packed_b_.data() + column * spaced_depth(), panel},
                       to,
                       p_.accumulate}
            .run();
      }
    }
  }

  /// Copies [k, columns] into pieces of [k, Width].
  template <int64_t Width>
  void pack(Matrix<const T> from, int64_t columns, T* to) const {
    if (from.column_step != 1) {
      for (int64_t column = 0; column < columns; column += Width) {
        transpose_matrix<T>(std::min(Width, columns - column), p_.k,
                            from.from_column(column).transposed(),
                            {to + column * spaced_depth(), Width});
      }
      return;
    }
    const int64_t depth = spaced_depth();
    const int64_t whole = columns / Width * Width;
    for (int64_t inner = 0; inner < p_.k; ++inner, to += Width) {
      const T* line = from.row(inner);
      for (int64_t column = 0; column < whole; column += Width) {
        hwy::Prefetch(line + column + 8 * from.row_step);
        copy_fixed<Width>(line + column, to + column * depth);
      }
      std::copy(line + whole, line + columns, to + whole * depth);
    }
  }

  /// How many rows of a, or columns of b, fill this much, in whole units.
  int64_t lines_in(int64_t bytes, int64_t unit) const {
    return bytes / (std::max<int64_t>(p_.k, 64) * sizeof(T)) / unit * unit;
  }

  /// The gap keeps the pieces, which are written side by side, off each other's cache sets.
  int64_t spaced_depth() const { return p_.k + 1; }

  TileProduct<T> p_;
  int64_t block_columns_ = lines_in(block_bytes, panel),
          block_rows_ = lines_in(block_bytes / 2, strip);
  Scratch<T> packed_a_{spaced_depth() * block_rows_}, packed_b_{spaced_depth() * block_columns_};
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
