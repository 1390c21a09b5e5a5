// Sums and other folds in a fixed order, with no atomics: the same bits every time.
#pragma once

#include <weft/device/cuda/teams.h>

namespace weft::cuda {

/// A term gives the values of N neighbouring rows, from the span of the first. N is its `together`
/// where the layout allows that, and otherwise 1.
template <class S>
struct Element {
  static constexpr int together = pack_size<S>;
  const void* x;

  template <int N>
  WEFT_DEVICE Pack<S, N> operator()(Count<N>, Span<1> span) const {
    return load<N>(static_cast<const S*>(x) + span.offset);
  }
};

/// The plan counts N rows as one. Each layer of the grid writes its own results.
template <class T, class Fold, int N, class Term>
WEFT_GLOBAL void fold_terms(typename AcrossRows<T>::Plan plan, Term term, Output to) {
  await_earlier_kernels();
  const AcrossRows<T> team(plan, nullptr);
  auto totals = pack_of<double, N>([](int) { return Fold::identity; });
  team.walk_ahead(
      [&](Span<1> span) { return term(Count<N>{}, {N * span.offset, span.category}); },
      [&](Span<1>, const auto& values) {
        const auto wide = as<double>(as<T>(values));
        unrolled<N>([&](int i) { totals[i] = Fold::merge(totals[i], Fold::term(wide[i])); });
      });
  const auto merged = team.reduce(as<T>(totals), [](const auto& a, const auto& b) {
    return pack_of<T, N>([&](int i) { return Fold::merge(a[i], b[i]); });
  });
  if (team.live && team.rank() == 0)
    write<T>(to, N * (blockIdx.y * plan.layout.rows() + team.row), merged);
}

/// Folds the terms over the classes of each row. With too few rows to fill the GPU, several blocks
/// share each, if `may_split`.
template <class T, class Fold = SumFold, class Term>
void fold_rows(const RowLayout& layout, const Term& term, Output to, bool may_split = true) {
  if (layout.rows() == 0) return;
  constexpr int64_t enough_blocks = 512;
  constexpr int64_t terms_per_thread = 8;
  constexpr int packs_in_a_line = 8;
  const bool packed = Term::together > 1 && layout.inner % Term::together == 0;
  const auto kernel =
      packed ? fold_terms<T, Fold, Term::together, Term> : fold_terms<T, Fold, 1, Term>;
  auto plan = AcrossRows<T>::plan(
      {layout.outer, layout.classes, layout.inner / (packed ? Term::together : 1)},
      packed ? packs_in_a_line : warp_size, 4);
  const int64_t layers = std::min(layout.classes / (plan.grid.threads.y * terms_per_thread),
                                  enough_blocks / plan.grid.blocks);
  if (layers <= 1 || !may_split) return launch(kernel, plan.grid, plan, term, to);

  const Scratch<T> partial(layers * layout.rows());
  plan.grid.layers = static_cast<int>(layers);
  launch(kernel, plan.grid, plan, term, Output{partial.data()});
  fold_rows<T, typename Fold::OfParts>({1, layers, layout.rows()}, Element<T>{partial.data()}, to,
                                       false);
}

}  // namespace weft::cuda
