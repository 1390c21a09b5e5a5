#if defined(WEFT_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_TRANSPOSE_INL
#undef WEFT_TRANSPOSE_INL
#else
#define WEFT_TRANSPOSE_INL
#endif

#include <weft/device/cpu/simd-inl.h>

#include <bit>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Squares of this side are read and written as whole cache lines.
inline constexpr int64_t square_side = 16;

/// Transposes as many rows and columns as a vector has lanes, in registers.
template <class T>
HWY_INLINE void transpose_vectors(const T* from, int64_t from_step, T* to, int64_t to_step) {
  constexpr int side = Vec<T>::lanes;
  Vec<T> square[side];
  HWY_UNROLL(16)
  for (int i = 0; i < side; ++i) square[i] = load_vector(from + i * from_step);
#if HWY_TARGET != HWY_SCALAR
  // Parting the even elements from the odd ones log2(side) times transposes a square.
  constexpr int passes = std::countr_zero(unsigned{side});
  HWY_UNROLL(4)
  for (int pass = 0; pass < passes; ++pass) {
    Vec<T> parted[side];
    HWY_UNROLL(8)
    for (int i = 0; i < side / 2; ++i) {
      const auto low = square[2 * i].raw;
      const auto high = square[2 * i + 1].raw;
      parted[i] = hn::ConcatEven(hn::ScalableTag<T>(), high, low);
      parted[side / 2 + i] = hn::ConcatOdd(hn::ScalableTag<T>(), high, low);
    }
    HWY_UNROLL(16)
    for (int i = 0; i < side; ++i) square[i] = parted[i];
  }
#endif
  HWY_UNROLL(16)
  for (int i = 0; i < side; ++i) store_vector(to + i * to_step, square[i]);
}

/// to[column][row] = from[row][column]. It is fastest for about `square_side` columns.
template <class T>
HWY_NOINLINE void transpose_strip(const T* from, int64_t from_step, T* to, int64_t to_step,
                                  int64_t rows, int64_t columns) {
  constexpr int64_t side = Vec<T>::lanes;
  if (rows < side || columns < side) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t i = 0; i < rows; ++i) to[column * to_step + i] = from[i * from_step + column];
    }
    return;
  }
  // The last squares overlap their neighbours.
  for (int64_t next_row = 0; next_row < rows; next_row += side) {
    const int64_t row = std::min(next_row, rows - side);
    for (int64_t i = row + square_side; i < std::min(rows, row + square_side + side); ++i)
      hwy::Prefetch(from + i * from_step);
    for (int64_t next_column = 0; next_column < columns; next_column += side) {
      const int64_t column = std::min(next_column, columns - side);
      transpose_vectors(from + row * from_step + column, from_step, to + column * to_step + row,
                        to_step);
    }
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
