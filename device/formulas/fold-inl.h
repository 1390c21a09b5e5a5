// A fold starts from `identity` and merges in each element's `term`. Partial results are folded
// by `OfParts`.
// clang-format off

struct SumFold {
  using OfParts = SumFold;
  static constexpr double identity = 0;
  template <class V> static WEFT_FORMULA V term(V x) { return x; }
  template <class V> static WEFT_FORMULA V merge(V a, V b) { return a + b; }
};

struct SquaresFold : SumFold {
  template <class V> static WEFT_FORMULA V term(V x) { return x * x; }
};

struct MaxFold : SumFold {
  using OfParts = MaxFold;
  static constexpr double identity = -infinity;
  template <class V> static WEFT_FORMULA V merge(V a, V b) { return Maximum::value(a, b); }
};

struct MinFold : SumFold {
  using OfParts = MinFold;
  static constexpr double identity = infinity;
  template <class V> static WEFT_FORMULA V merge(V a, V b) { return Minimum::value(a, b); }
};
// clang-format on

template <class Function>
void with_fold(Fold fold, const Function& function) {
  if (fold == Fold::Sum) return function(SumFold{});
  if (fold == Fold::SumOfSquares) return function(SquaresFold{});
  fold == Fold::Max ? function(MaxFold{}) : function(MinFold{});
}
