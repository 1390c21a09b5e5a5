// Matrix products of any size, cut into blocks that fit the caches.
#if defined(WEFT_BLOCKED_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_BLOCKED_PRODUCT_INL
#undef WEFT_BLOCKED_PRODUCT_INL
#else
#define WEFT_BLOCKED_PRODUCT_INL
#endif

#include <weft/device/cpu/packing-inl.h>

#include <functional>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// c[m, n] = a[m, k] b[k, n], or c += a b. A block of b stays in the second-level cache while
/// strips of a pass through the first.
template <class Element, class Arithmetic>
class BlockedProduct {
  using T = typename Arithmetic::Word;
  using Tile = TileProduct<T, Arithmetic>;

 public:
  using Part = FactorPart<Element, Arithmetic>;

  struct Result {
    Matrix<T> c;  ///< if null, the sums go only to `finish`
    bool accumulate = false;
    const T* bias = nullptr;
    /// Is shown each part of the result once it is whole, while it is still in the cache.
    std::function<void(Range rows, Range columns, Matrix<T> sums)> finish{};
  };

  BlockedProduct(Part a, Part b, const Result& result) : a_(a), b_(b), result_(result) {}

  void run() const {
    for (int64_t block = 0; block < column_blocks_; ++block) {
      const Range columns = split(b_.lines, column_blocks_, block, square_side);
      for (int64_t layer = 0; layer < layers_; ++layer) {
        const Range inner = split(a_.depth, layers_, layer, square_side * Part::per_word);
        const Matrix<const T> b = ready_b(b_.part(columns, inner));
        for (int64_t row = 0; row < a_.lines; row += block_rows_)
          multiply({row, std::min(row + block_rows_, a_.lines)}, columns, inner, b);
      }
    }
  }

 private:
  static constexpr int64_t lanes = Vec<T>::lanes, strip = 2 * Tile::tallest;
  // Chips with AVX-512 have twice the second-level cache.
  static constexpr int64_t most_words = (is_avx512 ? 2048 : 1024) / sizeof(T);
  static constexpr int64_t b_bytes = (is_avx512 ? 512 : 256) << 10, a_bytes = b_bytes / 4;

  Matrix<const T> ready_b(const Part& b) const {
    if (b.has_contiguous_lines()) {
      b.template pack_along<lanes>(packed_b_.data(), packed_a_.data());
    } else if (is_avx512 && b.is_readable_across() && b.is_aligned()) {
      return b.as_it_lies().transposed();
    } else {
      b.template pack_across<lanes>(packed_b_.data());
    }
    return {packed_b_.data(), lanes, b.piece_depth()};
  }

  void multiply(Range rows, Range columns, Range inner, Matrix<const T> b) const {
    const Part a = a_.part(rows, inner);
    const bool packs = !a.has_contiguous_lines() && !a.is_readable_across();
    if (packs) a.template pack_across<strip>(packed_a_.data());
    const Matrix<const T> words =
        a.has_contiguous_lines() ? a.as_words(packed_a_.data()) : a.as_it_lies();
    const bool is_first = inner.begin == 0;

    for (int64_t row = 0; row < a.lines; row += strip) {
      const Range own = Range{row, std::min(row + strip, a.lines)} + rows.begin;
      const Matrix<const T> left =
          packs ? Matrix<const T>{packed_a_.data() + row * a.piece_depth(), 1, strip}
                : words.from_row(row);
      const Matrix<T> sums = sums_at(own.begin, columns.begin);
      const T* bias = is_first && result_.bias != nullptr ? result_.bias + columns.begin : nullptr;
      Tile{own.size(), columns.size(), a.words(), left, b, sums, result_.accumulate || !is_first,
           bias}
          .run();
      if (result_.finish && inner.end == a_.depth) result_.finish(own, columns, sums);
    }
  }

  Matrix<T> sums_at(int64_t row, int64_t column) const {
    if (result_.c.data != nullptr) return result_.c.from_row(row).from_column(column);
    const Matrix<T> own{own_sums_.data(), block_columns_};
    return layers_ > 1 ? own.from_row(row) : own;
  }

  /// How many of a factor's lines to take at once, in whole units.
  int64_t block_of(int64_t lines, int64_t bytes, int64_t unit) const {
    const int64_t fitting = bytes / (std::max<int64_t>(deepest_, 64) * sizeof(T)) / unit;
    return std::min(fitting, ceil_div(lines, unit)) * unit;
  }

  Part a_, b_;
  const Result& result_;

  int64_t layers_ = std::max<int64_t>(ceil_div(a_.words(), most_words), 1);
  int64_t deepest_ = ceil_div(ceil_div(a_.words(), square_side), layers_) * square_side;
  int64_t block_rows_ = block_of(a_.lines, a_bytes, strip);
  int64_t block_columns_ = block_of(b_.lines, b_bytes, square_side);
  int64_t column_blocks_ = ceil_div(b_.lines, block_columns_);
  Scratch<T> packed_a_{(deepest_ + 1) * std::max(block_rows_, lanes)},
      packed_b_{(deepest_ + 1) * block_columns_};
  Scratch<T> own_sums_{
      result_.c.data != nullptr ? 0 : (layers_ > 1 ? a_.lines : strip) * block_columns_};
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
