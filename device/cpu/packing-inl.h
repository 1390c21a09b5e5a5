// Copies of the parts of a product's factors, in the order in which TileProduct reads them.
#if defined(WEFT_PACKING_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_PACKING_INL
#undef WEFT_PACKING_INL
#else
#define WEFT_PACKING_INL
#endif

#include <weft/device/cpu/tile_product-inl.h>

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Some lines of a factor, which are rows of a or columns of b, over a range of the sum. A word
/// holds the elements that one instruction multiplies.
template <class Element, class Arithmetic>
struct FactorPart {
  using Word = typename Arithmetic::Word;
  static constexpr int64_t per_word = Arithmetic::per_word;
  static constexpr bool widens = per_word * sizeof(Element) < sizeof(Word);

  Matrix<const Element> elements{};  ///< [lines, depth]
  int64_t lines = 0, depth = 0;

  FactorPart part(Range of_lines, Range of_depth) const {
    return {elements.from_row(of_lines.begin).from_column(of_depth.begin), of_lines.size(),
            of_depth.size()};
  }

  int64_t words() const { return ceil_div(depth, per_word); }
  bool has_contiguous_lines() const { return elements.column_step == 1; }

  /// Whether lines that lie side by side can do without packing. A step of a large power of two
  /// would use few of the cache's sets.
  bool is_readable_across() const {
    return std::is_same_v<Element, Word> && elements.column_step * sizeof(Word) % 2048 != 0;
  }
  bool is_aligned() const {
    const auto address = reinterpret_cast<std::uintptr_t>(elements.data);
    return ((address / sizeof(Word)) | elements.column_step) % Vec<Word>::lanes == 0;
  }
  Matrix<const Word> as_it_lies() const {
    return {as<Word>(elements.data), elements.row_step, elements.column_step};
  }

  /// For contiguous lines: [lines, words], where they lie if they are whole words, or in `spare`.
  Matrix<const Word> as_words(Word* spare) const {
    if constexpr (widens) {
      convert_matrix(lines, depth, elements, Matrix<Word>{spare, depth});
      return {spare, depth};
    }
    const auto address = reinterpret_cast<std::uintptr_t>(elements.data);
    const bool is_whole =
        depth % per_word == 0 && elements.row_step % per_word == 0 && address % sizeof(Word) == 0;
    if (is_whole || depth == 0) return {as<Word>(elements.data), elements.row_step / per_word};
    for (int64_t line = 0; line < lines; ++line) {
      spare[(line + 1) * words() - 1] = 0;
      std::memcpy(spare + line * words(), elements.row(line), depth * sizeof(Element));
    }
    return {spare, words()};
  }

  /// The gap keeps pieces, which are written side by side, off each other's cache sets.
  int64_t piece_depth() const { return words() + 1; }

  /// For lines that lie side by side: copies them to pieces of [piece_depth, Width]. Stores are of
  /// whole vectors, and what they put past a piece's row is overwritten, or falls in the gap.
  template <int64_t Width>
  HWY_NOINLINE void pack_across(Word* to) const {
    constexpr int64_t lanes = Vec<Word>::lanes;
    constexpr int64_t reach = round_up(Width, lanes);
    const FactorPart self = *this;  // which `to` cannot overlap
    for (int64_t inner = 0; inner < self.depth; inner += per_word, to += Width) {
      const Element* ahead = self.elements.from_column(inner + 8).data;
      for (int64_t line = 0; line < self.lines; line += cache_line / sizeof(Element)) {
        for (int64_t i = 0; i < per_word; ++i)
          hwy::Prefetch(ahead + i * self.elements.column_step + line);
      }
      int64_t line = 0;
      for (; line + reach <= self.lines; line += Width) {
        for (int64_t at = 0; at < Width; at += lanes)
          store_vector(to + line * self.piece_depth() + at,
                       self.word(WholeLanes<Word>{line + at}, inner));
      }
      for (; line < self.lines; line += Width) {
        for_lanes<Word>(line, std::min(line + Width, self.lines), [&](auto each) WEFT_INLINED {
          store_vector(to + line * self.piece_depth() + each.at - line, self.word(each, inner));
        });
      }
    }
  }

  /// The same for contiguous lines. `spare` has room for a piece.
  template <int64_t Width>
  void pack_along(Word* to, Word* spare) const {
    for (int64_t line = 0; line < lines; line += Width) {
      const FactorPart piece = part({line, std::min(line + Width, lines)}, {0, depth});
      transpose_matrix<Word>(piece.lines, words(), piece.as_words(spare),
                             {to + line * piece_depth(), Width});
    }
  }

  /// For lines that lie side by side: their words that start at `inner`.
  template <class Lanes>
  HWY_INLINE Vec<Word> word(Lanes lanes, int64_t inner) const {
    const Vec<Word> first = lanes.load(elements.from_column(inner).data);
    if constexpr (per_word == 1) {
      return first;
    } else {  // a widened bf16 is the upper half of its word
      const hn::ScalableTag<Word> tag;
      const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(tag)>(), first.raw);
      const Vec<Word> second =
          inner + 1 < depth ? lanes.load(elements.from_column(inner + 1).data) : Vec<Word>();
      return hn::Or(hn::BitCast(tag, hn::ShiftRight<16>(bits)), second.raw);
    }
  }
};

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
