// A product with a matrix that is laid out in Panels.
#if defined(WEFT_PANEL_PRODUCT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_PANEL_PRODUCT_INL
#undef WEFT_PANEL_PRODUCT_INL
#else
#define WEFT_PANEL_PRODUCT_INL
#endif

#include <weft/device/cpu/matrix-inl.h>
#include <weft/device/cpu/multiply_add-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// A row of bytes stands for `low + step * byte`.
struct ByteRange {
  float low, step;
};

/// One block of the weight's rows, which stays in the cache while strips of x pass it.
template <class Arithmetic>
class BlockProduct {
  using Word = typename Arithmetic::Word;
  using V = Vec<float>;
  static constexpr int64_t side = Panels::panel_rows, width = Panels::block_rows, lanes = V::lanes;

 public:
  /// `x` has the rows as words. Bytes come with a range for each.
  BlockProduct(const PanelProductArgs& args, const Word* x, const ByteRange* ranges, int64_t block)
      : args_(args),
        x_(x),
        ranges_(ranges),
        depth_(args.weight.depth()),
        first_(block * width),
        columns_(std::min(width, args.weight.out - first_)),
        panels_(as<Word>(args.weight.words, first_ * depth_)) {
    if (args.bias == nullptr) return;
    for_lanes<float>(columns_, [&](auto each) WEFT_INLINED {
      WholeLanes<float>{each.at}.store(bias_, each.load(args.bias + first_));
    });
  }

  void run(Range rows) {
    const bool is_last = first_ + width >= args_.weight.out;
    for (int64_t row = rows.begin, strip = 0; row < rows.end; ++strip) {
      // Two strips of about half hide the latency of a sum, and a last one of a row or two would
      // not.
      const int64_t left = rows.end - row;
      const int64_t height = left <= most_rows      ? left
                             : left / 2 < most_rows ? (left + 1) / 2
                                                    : most_rows;
      // The first strips each fetch a panel of the next block.
      ahead_ = panels_ + (is_last || strip >= width / side ? 0 : (width + strip * side) * depth_);
      const Matrix<float> y{args_.y + row * args_.weight.out + first_, args_.weight.out};
      multiply<most_rows>(row, height, columns_ == width ? y : Matrix<float>{edge_, width});
      for (int64_t i = 0; columns_ < width && i < height; ++i)
        std::copy_n(edge_ + i * width, columns_, y.row(i));
      if (args_.activation) activate(*args_.activation, y, height);
      row += height;
    }
  }

 private:
  static constexpr int most_rows = Arithmetic::most_rows;

  template <int Rows>
  HWY_INLINE void multiply(int64_t row, int64_t height, Matrix<float> y) const {
    if constexpr (Rows > 1) {
      if (height < Rows) return multiply<Rows - 1>(row, height, y);
    }
    constexpr int for_latency = Rows <= 2 ? 8 / Rows : 1;
    constexpr int vectors =
        std::min<int>(width / lanes, std::max(has_32_registers ? 4 : 2, for_latency));
    for (int64_t column = 0; column < columns_; column += vectors * lanes)
      tile<Rows, vectors>(row, column, y);
  }

  /// Rows x Vectors sums, held in registers.
  template <int Rows, int Vectors>
  HWY_NOINLINE void tile(int64_t row, int64_t column, Matrix<float> y) const {
    const int64_t depth = depth_;
    const Word* x = x_ + row * depth;
    const Word* panels = panels_ + column / side * side * depth + column % side;
    const Word* ahead = ahead_;
    for (int i = 0; i < Rows; ++i) {
      for (int64_t at = 0; at < Vectors * lanes; at += side)
        __builtin_prefetch(y.row(i) + column + at, 1);
    }
    Vec<Word> sums[Rows][Vectors];
    for (int64_t inner = 0; inner < depth; ++inner) {
      __builtin_prefetch(ahead + inner * side, 0, 2);
      Vec<Word> line[Vectors];
      HWY_UNROLL(8)
      for (int j = 0; j < Vectors; ++j)
        line[j] =
            load_vector(panels + (j * lanes / side * depth + inner) * side + j * lanes % side);
      HWY_UNROLL(8)
      for (int i = 0; i < Rows; ++i) {
        const Vec<Word> factor = hn::Set(typename Vec<Word>::Tag(), x[i * depth + inner]);
        HWY_UNROLL(8)
        for (int j = 0; j < Vectors; ++j) sums[i][j] = Arithmetic::add(sums[i][j], factor, line[j]);
      }
    }
    HWY_UNROLL(8)
    for (int i = 0; i < Rows; ++i) {
      HWY_UNROLL(8)
      for (int j = 0; j < Vectors; ++j) {
        const int64_t at = column + j * lanes;
        store_vector(y.row(i) + at, result(sums[i][j], row + i, at));
      }
    }
  }

  HWY_INLINE V result(Vec<Word> sums, int64_t row, int64_t column) const {
    const V bias = load_vector(bias_ + column);
    if constexpr (std::is_same_v<Word, float>) {
      return sums + bias;
    } else {
      const auto [low, step] = ranges_[row];
      const V from_low = V(low) * load_vector(args_.weight.sums + first_ + column);
      const V product = fma(V(hn::ConvertTo(V::Tag(), sums.raw)), V(step), from_low);
      return fma(product, load_vector(args_.weight.scales + first_ + column), bias);
    }
  }

  void activate(UnaryOp op, Matrix<float> y, int64_t height) const {
    with_formula<float, Activations>(op, [&]<class Formula>(Formula) WEFT_INLINED {
      for (int64_t i = 0; i < height; ++i) {
        for_lanes<float>(columns_, [&](auto each) WEFT_INLINED {
          each.store(y.row(i), Formula::value(each.load(y.row(i))));
        });
      }
    });
  }

  const PanelProductArgs& args_;
  const Word* x_;
  const ByteRange* ranges_;
  int64_t depth_, first_, columns_;
  const Word* panels_;
  const Word* ahead_ = nullptr;
  HWY_ALIGN float bias_[width] = {};
  HWY_ALIGN float edge_[most_rows * width];
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
