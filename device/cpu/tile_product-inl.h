// Matrix products whose factors are in the cache already, and are read as they lie.
#if defined(WEFT_TILE_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_TILE_PRODUCT_INL
#undef WEFT_TILE_PRODUCT_INL
#else
#define WEFT_TILE_PRODUCT_INL
#endif

#include <weft/device/cpu/matrix-inl.h>
#include <weft/device/cpu/multiply_add-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// c[m, n] = a[m, k] b[k, n], or c += a b. The rows of c are contiguous. Those of b are too, or
/// else come a vector at a time, with `lanes` column steps from one to the next.
template <class T, class Arithmetic = Reals<T>>
struct TileProduct {
  /// So many rows and vectors of sums leave just enough registers for the factors.
  static constexpr int tallest = has_32_registers ? 8 : 6, widest = has_32_registers ? 3 : 2;
  static constexpr int64_t lanes = Vec<T>::lanes;

  int64_t m, n, k;
  Matrix<const T> a, b;
  Matrix<T> c;
  bool accumulate = false;
  const T* bias = nullptr;  ///< if given, is added to each row

  /// How many of the columns that are left to take at once. A lone vector is slow, so is put off.
  static HWY_INLINE int64_t next_width(int64_t left) {
    const bool leaves_one = widest > 2 && ceil_div(left, lanes) == widest + 1;
    return std::min(left, (leaves_one ? widest - 1 : widest) * lanes);
  }

  HWY_NOINLINE void run() const {
    for (int64_t at = 0, width = 0; at < n; at += width)
      columns<widest>(at, width = next_width(n - at));
  }

  template <int Vectors>
  HWY_INLINE void columns(int64_t at, int64_t width) const {
    const int64_t in_last = width - (Vectors - 1) * lanes;
    if constexpr (Vectors > 1) {
      if (in_last <= 0) return columns<Vectors - 1>(at, width);
    }
    constexpr int height = Vectors == 1 ? 8 : tallest;
    in_last == lanes ? rows<height, Vectors>(at, WholeLanes<T>{0})
                     : rows<height, Vectors>(at, PartialLanes<T>{0, in_last});
  }

  template <int Rows, int Vectors, class Lanes>
  HWY_INLINE void rows(int64_t at, Lanes last, int64_t row = 0) const {
    // Two blocks of 4 hide the latency of a sum, and one of 2 would not.
    for (; row + Rows <= m && (Rows != 6 || m - row != 8); row += Rows)
      block<Rows, Vectors>(row, at, last);
    if constexpr (Rows > 1) rows<Rows == 6 ? 4 : Rows / 2, Vectors>(at, last, row);
  }

  /// Rows x Vectors sums, held in registers. `last` covers the last vector of a row.
  template <int Rows, int Vectors, class Lanes>
  HWY_NOINLINE void block(int64_t row, int64_t at, Lanes last) const {
    const Matrix<T> to = c.from_row(row).from_column(at);
    for (int i = 0; i < Rows; ++i) {
      for (int64_t j = 0; j < Vectors * lanes; j += cache_line / sizeof(T))
        __builtin_prefetch(to.row(i) + j, 1);
    }
    const auto load = [&](const T* vector, int j) WEFT_INLINED {
      return j + 1 < Vectors ? load_vector(vector) : last.load(vector);
    };
    Vec<T> sums[Rows][Vectors];
    HWY_UNROLL(4)
    for (int j = 0; j < Vectors; ++j) {
      const Vec<T> start = bias != nullptr ? load(bias + at + j * lanes, j) : Vec<T>();
      HWY_UNROLL(8)
      for (int i = 0; i < Rows; ++i) sums[i][j] = start;
    }
    const T* left = a.row(row);
    const T* right = b.from_column(at).data;
    HWY_UNROLL(2)
    for (int64_t inner = k; inner > 0; --inner, left += a.column_step, right += b.row_step) {
      Vec<T> line[Vectors];
      HWY_UNROLL(4)
      for (int j = 0; j < Vectors; ++j) line[j] = load(right + j * lanes * b.column_step, j);
      HWY_UNROLL(8)
      for (int i = 0; i < Rows; ++i) {
        const Vec<T> factor = hn::Set(typename Vec<T>::Tag(), left[i * a.row_step]);
        HWY_UNROLL(4)
        for (int j = 0; j < Vectors; ++j) sums[i][j] = Arithmetic::add(sums[i][j], factor, line[j]);
      }
    }
    const bool adds = accumulate;
    HWY_UNROLL(8)
    for (int i = 0; i < Rows; ++i) {
      HWY_UNROLL(4)
      for (int j = 0; j + 1 < Vectors; ++j)
        store_or_add(WholeLanes<T>{j * lanes}, to.row(i), sums[i][j], adds);
      store_or_add(last, to.row(i) + (Vectors - 1) * lanes, sums[i][Vectors - 1], adds);
    }
  }
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
