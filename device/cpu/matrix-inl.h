// A strided matrix in a kernel's hands, and copies of one.
#if defined(WEFT_MATRIX_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_MATRIX_INL
#undef WEFT_MATRIX_INL
#else
#define WEFT_MATRIX_INL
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

/// Between f32 and a 16-bit type. The rows of both are contiguous.
template <class From, class To>
void convert_matrix(int64_t rows, int64_t columns, Matrix<From> from, Matrix<To> to) {
  for (int64_t row = 0; row < rows; ++row) {
    for_lanes<float>(columns, [&](auto lanes) WEFT_INLINED {
      lanes.store(to.row(row), lanes.load(from.row(row)));
    });
  }
}

/// to[column][row] = from[row][column]. The rows of both are contiguous.
template <class T>
void transpose_matrix(int64_t rows, int64_t columns, Matrix<const T> from, Matrix<T> to) {
  const int64_t width = std::min(square_side, columns);
  for (int64_t next = 0; next < columns; next += square_side) {
    const int64_t column = std::min(next, columns - width);  // the last strip overlaps
    transpose_strip(from.data + column, from.row_step, to.row(column), to.row_step, rows, width);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
