#include <weft/device/cuda/sort.h>
#include <weft/device/cuda/sums.h>

namespace weft::cuda {
namespace {

template <class S>
void sum(const SumArgs& args) {
  sum_rows<Compute<S>>({args.outer, args.count, args.inner}, Element<S>{args.x}, args.sum);
}

template <class T>
struct LargestFirst {
  const T* x;

  WEFT_DEVICE bool operator()(int64_t a, int64_t b) const { return ranks_before(x[a], a, x[b], b); }
};

WEFT_DEVICE void put(const TopKArgs& args, int64_t row, int64_t rank, int64_t place) {
  args.places[row * args.k + rank] = place;
  args.flat_places[row * args.k + rank] = row * args.width + place;
}

/// Finds each in turn, as the best of what comes after the last.
template <class Team>
WEFT_GLOBAL void pick_best(TopKArgs args, typename Team::Plan plan) {
  using T = typename Team::T;
  constexpr int64_t none = -1;
  const Team team(plan, args.x);
  const LargestFirst<T> comes_first{static_cast<const T*>(args.x) +
                                    (team.live ? team.row * args.width : 0)};
  int64_t last = none;
  for (int64_t rank = 0; rank < args.k; ++rank) {
    const T last_value = last != none ? comes_first.x[last] : 0;
    int64_t best = none;
    T best_value = 0;
    team.visit(NoInput{}, [&](T x, T, int64_t place) {
      if (last != none && !ranks_before(last_value, last, x, place)) return;
      if (best != none && !ranks_before(x, place, best_value, best)) return;
      best = place;
      best_value = x;
    });
    last = Team::reduce(best, [&](int64_t a, int64_t b) {
      return b == none || (a != none && comes_first(a, b)) ? a : b;
    });
    if (team.live && Team::rank() == 0) put(args, team.row, rank, last);
  }
}

WEFT_GLOBAL void take_first(TopKArgs args, const int64_t* sorted) {
  const int64_t row = thread_index() / args.k;
  const int64_t rank = thread_index() % args.k;
  if (row < args.rows) put(args, row, rank, sorted[row * args.width + rank] - row * args.width);
}

template <class T>
void topk(const TopKArgs& args) {
  if (constexpr int64_t most_by_picking = 64; args.k > most_by_picking) {
    const Sorted sorted(args.rows * args.width, args.width,
                        LargestFirst<T>{static_cast<const T*>(args.x)});
    return launch(take_first, thread_each(args.rows * args.k), args, sorted.items());
  }
  with_team<T>({args.rows, args.width, 1}, [&](auto team, const auto& plan) {
    launch(pick_best<typename decltype(team)::type>, plan.grid, args, plan);
  });
}

}  // namespace

ReduceKernels reduce_kernels() { return {WEFT_BY_STORAGE(sum), WEFT_BY_COMPUTE(topk)}; }

}  // namespace weft::cuda
