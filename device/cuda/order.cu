#include <weft/device/cuda/sort.h>
#include <weft/device/cuda/teams.h>

namespace weft::cuda {
namespace {

template <class T>
struct ComesFirst {
  const T* x;
  Order order;

  WEFT_DEVICE bool operator()(T a, int64_t place_a, T b, int64_t place_b) const {
    const SortKey<T> key_a = sort_key(a, order);
    const SortKey<T> key_b = sort_key(b, order);
    return key_a != key_b ? key_a < key_b : place_a < place_b;
  }
  WEFT_DEVICE bool operator()(int64_t a, int64_t b) const { return (*this)(x[a], a, x[b], b); }
};

/// Finds each in turn, as the first of what comes after the last.
template <class Team>
WEFT_GLOBAL void pick_first(TopKArgs args, typename Team::Plan plan) {
  await_earlier_kernels();
  using T = typename Team::T;
  constexpr int64_t none = -1;
  const Team team(plan, args.x);
  const ComesFirst<T> comes_first{
      static_cast<const T*>(args.x) + (team.live ? team.row * args.width : 0), args.order};
  [[maybe_unused]] Pack<T, 2> shift_and_total{};
  if constexpr (std::is_floating_point_v<T>) {
    if (args.log_probabilities != nullptr) shift_and_total = exponentiate(team);
  }
  int64_t last = none;
  for (int64_t rank = 0; rank < args.k; ++rank) {
    const T last_value = last != none ? comes_first.x[last] : 0;
    int64_t best = none;
    T best_value = 0;
    team.visit(NoInput{}, [&](T x, float, int64_t place) {
      if (last != none && !comes_first(last_value, last, x, place)) return;
      if (best != none && !comes_first(x, place, best_value, best)) return;
      best = place;
      best_value = x;
    });
    last = Team::reduce(best, [&](int64_t a, int64_t b) {
      return b == none || (a != none && comes_first(a, b)) ? a : b;
    });
    if (!team.live || Team::rank() != 0) continue;
    args.places[team.row * args.k + rank] = last;
    if constexpr (std::is_floating_point_v<T>) {
      if (args.log_probabilities == nullptr) continue;
      static_cast<T*>(args.log_probabilities)[team.row * args.k + rank] =
          comes_first.x[last] - shift_and_total[0] - softmax_log_total(shift_and_total[1]);
    }
  }
}

WEFT_GLOBAL void take_first(TopKArgs args, const int64_t* sorted) {
  await_earlier_kernels();
  const int64_t row = thread_index() / args.k;
  if (row < args.rows)
    args.places[thread_index()] =
        sorted[row * args.width + thread_index() % args.k] - row * args.width;
}

template <class T>
void pick(const TopKArgs& args) {
  with_team<T>({args.rows, args.width, 1}, [&](auto team, const auto& plan) {
    launch(pick_first<typename decltype(team)::type>, plan.grid, args, plan);
  });
}

template <class T>
void topk(const TopKArgs& args) {
  if (constexpr int64_t most_by_picking = 64; args.k <= most_by_picking) return pick<T>(args);
  const Sorted sorted(args.rows * args.width, args.width,
                      ComesFirst<T>{static_cast<const T*>(args.x), args.order});
  launch(take_first, thread_each(args.rows * args.k), args, sorted.items());
}

}  // namespace

OrderKernels order_kernels() { return {WEFT_BY_NUMBER(topk), WEFT_BY_COMPUTE(pick)}; }

}  // namespace weft::cuda
