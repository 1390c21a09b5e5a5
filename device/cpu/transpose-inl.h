#if defined(WEFT_TRANSPOSE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_TRANSPOSE_INL
#undef WEFT_TRANSPOSE_INL
#else
#define WEFT_TRANSPOSE_INL
#endif

#include <weft/device/cpu/simd-inl.h>

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// With whole vectors, where the compiler would choose narrow ones.
template <int64_t Count, class T>
HWY_INLINE void copy_fixed(const T* from, T* to) {
  constexpr int64_t whole = Count / Vec<T>::lanes * Vec<T>::lanes;
  for (int64_t at = 0; at < whole; at += Vec<T>::lanes)
    store_vector(to + at, load_vector(from + at));
  std::memcpy(to + whole, from + whole, (Count - whole) * sizeof(T));
}

/// Squares of this side are read and written as whole cache lines.
inline constexpr int64_t square_side = 16;

/// to[column][row] = from[row][column], for at most `square_side` columns.
template <class T>
void transpose_strip(const T* from, int64_t from_step, T* to, int64_t to_step, int64_t rows,
                     int64_t columns) {
  constexpr int64_t side = square_side;
  int64_t row = 0;
  for (; columns == side && row + side <= rows; row += side) {
    // Interleaving its halves log2(side) times transposes a square.
    T square[2][side * side];
    for (int64_t i = 0; i < side; ++i) {
      hwy::Prefetch(from + (row + side + i) * from_step);
      copy_fixed<side>(from + (row + i) * from_step, square[0] + i * side);
    }
    for (int pass = 0; pass < 4; ++pass) {
      const T* halves = square[pass % 2];
      for_lanes<T>(side * side / 2, [&](auto lanes) WEFT_INLINED {
        hn::StoreInterleaved2(lanes.load(halves).raw, lanes.load(halves + side * side / 2).raw,
                              hn::ScalableTag<T>(), square[1 - pass % 2] + 2 * lanes.at);
      });
    }
    for (int64_t i = 0; i < side; ++i)
      copy_fixed<side>(square[0] + i * side, to + i * to_step + row);
  }
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t i = row; i < rows; ++i) to[column * to_step + i] = from[i * from_step + column];
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
