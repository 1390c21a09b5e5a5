// Matrix products whose factors are in the cache already, and are read as they lie.
#if defined(WEFT_TILE_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_TILE_PRODUCT_INL
#undef WEFT_TILE_PRODUCT_INL
#else
#define WEFT_TILE_PRODUCT_INL
#endif

#include <weft/device/cpu/transpose-inl.h>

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
  HWY_INLINE Matrix from_column(int64_t index) const {
    return {data + index * column_step, row_step, column_step};
  }
  HWY_INLINE operator Matrix<const T>() const { return {data, row_step, column_step}; }
};

/// c[m, n] = a[m, k] b[k, n], or c += a b. The rows of b and c are contiguous.
template <class T>
struct TileProduct {
  /// Six rows of this many sums leave just enough registers for the factors.
  static constexpr int widest = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 2 : 4;

  int64_t m, n, k;
  Matrix<const T> a, b;
  Matrix<T> c;
  bool accumulate = false;

  HWY_NOINLINE void run() const { columns<widest>(0); }

  template <int Vectors>
  HWY_INLINE void columns(int64_t at) const {
    constexpr int64_t width = Vectors * Vec<T>::lanes;
    if constexpr (Vectors == 1) {
      for_lanes<T>(at, n, [&](auto lanes) WEFT_INLINED { this->rows<8, 1>(lanes); });
    } else {
      for (; at + width <= n; at += width) rows<6, Vectors>(WholeLanes<T>{at});
      columns<Vectors / 2>(at);
    }
  }

  template <int Rows, int Vectors, class Lanes>
  HWY_INLINE void rows(Lanes lanes, int64_t row = 0) const {
    // Two blocks of 4 hide the latency of a sum, and one of 2 would not.
    for (; row + Rows <= m && (Rows != 6 || m - row != 8); row += Rows)
      block<Rows, Vectors>(lanes, row);
    if constexpr (Rows > 1) rows<Rows == 6 ? 4 : Rows / 2, Vectors>(lanes, row);
  }

  /// Rows x Vectors sums, held in registers.
  template <int Rows, int Vectors, class Lanes>
  HWY_NOINLINE void block(Lanes lanes, int64_t row) const {
    constexpr int64_t width = Vec<T>::lanes;
    Vec<T> sums[Rows][Vectors];
    const T* left = a.row(row);
    const T* right = b.data;
    HWY_UNROLL(4)
    for (int64_t inner = k; inner > 0; --inner, left += a.column_step, right += b.row_step) {
      Vec<T> line[Vectors];
      HWY_UNROLL(4)
      for (int j = 0; j < Vectors; ++j) line[j] = lanes.load(right + j * width);
      HWY_UNROLL(8)
      for (int i = 0; i < Rows; ++i) {
        const Vec<T> factor(left[i * a.row_step]);
        HWY_UNROLL(4)
        for (int j = 0; j < Vectors; ++j) sums[i][j] = fma(factor, line[j], sums[i][j]);
      }
    }
    const Matrix<T> to = c.from_row(row);
    const bool adds = accumulate;
    HWY_UNROLL(8)
    for (int i = 0; i < Rows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j < Vectors; ++j)
        store_or_add(lanes, to.row(i) + j * width, sums[i][j], adds);
    }
  }
};

/// to[column][row] = from[row][column]. The rows of both are contiguous.
template <class T>
void transpose_matrix(int64_t rows, int64_t columns, Matrix<const T> from, Matrix<T> to) {
  for (int64_t column = 0; column < columns; column += square_side) {
    transpose_strip(from.data + column, from.row_step, to.row(column), to.row_step, rows,
                    std::min(square_side, columns - column));
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
