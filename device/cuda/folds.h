// Sums and other folds in a fixed order, with no atomics: the same bits every time.
#pragma once

#include <weft/device/cuda/teams.h>

namespace weft::cuda {

template <class S>
struct Element {
  const void* x;

  WEFT_DEVICE Compute<S> operator()(Span<1> span) const { return read_one<S>(x, span.offset); }
};

/// Each layer of the grid writes its own results.
template <class T, class Fold, class Term>
WEFT_GLOBAL void fold_terms(typename AcrossRows<T>::Plan plan, Term term, Output to) {
  const AcrossRows<T> team(plan, nullptr);
  double total = Fold::identity;
  team.walk([&](Span<1> span) {
    total = Fold::merge(total, Fold::term(static_cast<double>(term(span))));
    return true;
  });
  total = team.reduce(total, [](double a, double b) { return Fold::merge(a, b); });
  if (team.live && team.rank() == 0)
    write_one<T>(to, blockIdx.y * plan.layout.rows() + team.row, static_cast<T>(total));
}

/// Folds `term(span)` over the classes of each row. With too few rows to fill the GPU, several
/// blocks share each.
template <class T, class Fold = SumFold, class Term>
void fold_rows(const RowLayout& layout, const Term& term, Output to) {
  if (layout.rows() == 0) return;
  constexpr int64_t enough_blocks = 1024;
  constexpr int64_t terms_per_thread = 32;
  auto plan = AcrossRows<T>::plan(layout);
  const int64_t layers = std::min(layout.classes / (plan.grid.threads.y * terms_per_thread),
                                  enough_blocks / plan.grid.blocks);
  if (layers <= 1) return launch(fold_terms<T, Fold, Term>, plan.grid, plan, term, to);

  const Scratch<T> partial(layers * layout.rows());
  plan.grid.layers = static_cast<int>(layers);
  launch(fold_terms<T, Fold, Term>, plan.grid, plan, term, Output{partial.data()});
  plan = AcrossRows<T>::plan({1, layers, layout.rows()});
  launch(fold_terms<T, typename Fold::OfParts, Element<T>>, plan.grid, plan,
         Element<T>{partial.data()}, to);
}

}  // namespace weft::cuda
