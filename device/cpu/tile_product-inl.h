// Matrix products that oneDNN does not serve: f64, and attention's tiles, which are over before a
// call into it has finished packing.
#if defined(WEFT_TILE_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_TILE_PRODUCT_INL
#undef WEFT_TILE_PRODUCT_INL
#else
#define WEFT_TILE_PRODUCT_INL
#endif

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
struct Matrix {
  T* data;
  int64_t row_step;
  int64_t column_step = 1;

  HWY_INLINE T* row(int64_t index) const { return data + index * row_step; }
  HWY_INLINE Matrix transposed() const { return {data, column_step, row_step}; }
  HWY_INLINE Matrix from_row(int64_t index) const { return {row(index), row_step, column_step}; }
  HWY_INLINE operator Matrix<const T>() const { return {data, row_step, column_step}; }
};

/// c[m, n] = a[m, k] b[k, n], or c += a b. The rows of b and c are contiguous.
template <class T>
struct TileProduct {
  int64_t m, n, k;
  Matrix<const T> a, b;
  Matrix<T> c;
  bool accumulate = false;

  HWY_NOINLINE void run() const {
    int64_t at = 0;
    for (; at + 2 * Vec<T>::lanes <= n; at += 2 * Vec<T>::lanes) columns<4, 2>(WholeLanes<T>{at});
    for_lanes<T>(at, n, [&](auto lanes) WEFT_INLINED { this->columns<8, 1>(lanes); });
  }

  template <int Rows, int Vectors, class Lanes>
  HWY_INLINE void columns(Lanes lanes, int64_t row = 0) const {
    for (; row + Rows <= m; row += Rows) block<Rows, Vectors>(lanes, row);
    if constexpr (Rows > 1) columns<Rows / 2, Vectors>(lanes, row);
  }

  /// Rows x Vectors sums, held in registers.
  template <int Rows, int Vectors, class Lanes>
  HWY_INLINE void block(Lanes lanes, int64_t row) const {
    constexpr int64_t width = Vec<T>::lanes;
    Vec<T> sums[Rows][Vectors];
    for (int64_t inner = 0; inner < k; ++inner) {
      for (int i = 0; i < Rows; ++i) {
        const Vec<T> factor(a.row(row + i)[inner * a.column_step]);
        for (int j = 0; j < Vectors; ++j) {
          sums[i][j] = fma(factor, lanes.load(b.row(inner) + j * width), sums[i][j]);
        }
      }
    }
    for (int i = 0; i < Rows; ++i) {
      for (int j = 0; j < Vectors; ++j) {
        store_or_add(lanes, c.row(row + i) + j * width, sums[i][j], accumulate);
      }
    }
  }
};

template <class T>
HWY_INLINE void copy_matrix(int64_t rows, int64_t columns, Matrix<const T> from, Matrix<T> to) {
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = 0; j < columns; ++j) {
      to.row(i)[j * to.column_step] = from.row(i)[j * from.column_step];
    }
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
