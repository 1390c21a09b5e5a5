#include <weft/device/cuda/cudnn.h>
#include <weft/device/cuda/teams.h>

namespace weft::cuda {
namespace {

template <class Team>
WEFT_GLOBAL_IN_PAIRS(typename Team::T)
void softmax_rows(SoftmaxArgs args, typename Team::Plan plan) {
  await_earlier_kernels();
  using T = typename Team::T;
  const Team team(plan, args.x);
  const Pack<T, 2> sums = exponentiate(team);
  const T shift = sums[0];
  if (args.kind == Normalization::LogSumExp)
    return team.write_per_row(args.y, shift + log(sums[1]));
  const bool logarithmic = args.kind == Normalization::LogSoftmax;
  const T scale = softmax_scale(sums[1]);
  const T log_total = softmax_log_total(sums[1]);
  team.write_row({args.y}, NoInput{}, [&](T x, T, int64_t) {
    return logarithmic ? x - shift - log_total : exp_nonpositive(x - shift) * scale;
  });
}

template <class Team>
WEFT_GLOBAL void hardmax_rows(SoftmaxArgs args, typename Team::Plan plan) {
  await_earlier_kernels();
  using T = typename Team::T;
  const Team team(plan, args.x);
  const T zero_or_nan = team.sum([](T x) { return x < T(infinity) ? T(0) : T(NAN); });
  const T largest = team.largest() + zero_or_nan;
  const auto earlier = [](int64_t a, int64_t b) { return a < b ? a : b; };
  int64_t first = args.layout.classes;
  team.visit(NoInput{}, [&](T x, T, int64_t category) {
    if (x == largest) first = earlier(first, category);
  });
  first = Team::reduce(first, earlier);
  team.write_row({args.y}, NoInput{},
                 [&](T, T, int64_t category) { return category == first ? T(1) : zero_or_nan; });
}

template <class S>
void forward(const SoftmaxArgs& args) {
  const bool normalizes =
      args.kind == Normalization::Softmax || args.kind == Normalization::LogSoftmax;
  if (normalizes && goes_to_vendor(args.dtype, args.layout)) return cudnn_softmax(args);
  with_team<S>(args.layout, [&](auto team, const auto& plan) {
    using Team = typename decltype(team)::type;
    launch(args.kind == Normalization::Hardmax ? hardmax_rows<Team> : softmax_rows<Team>, plan.grid,
           args, plan);
  });
}

template <class Team>
WEFT_GLOBAL void softmax_gradient_rows(SoftmaxBackwardArgs args, typename Team::Plan plan) {
  await_earlier_kernels();
  using T = typename Team::T;
  const Team team(plan, args.y);
  const Alongside<typename Team::Storage> upstream{args.dy};
  const bool logarithmic = args.logarithmic;
  const T impossible = logarithmic ? T(-infinity) : T(0);
  constexpr int is_possible = 1;
  constexpr int gets_something = 2;
  int seen = 0;
  const T sum = team.sum(upstream, [&](T y, T dy, int64_t) {
    seen |= (y == impossible ? 0 : is_possible) | (dy == 0 ? 0 : gets_something);
    return softmax_upstream_term(logarithmic, y, dy);
  });
  // A row that gets nothing, such as padding, passes nothing on, whatever it holds.
  const bool silent =
      Team::reduce(seen, [](int a, int b) { return a | b; }) != (is_possible | gets_something);
  team.write_row(args.dx, upstream, [&](T y, T dy, int64_t) {
    return silent ? T(0) : softmax_input_gradient(logarithmic, y, dy, sum);
  });
}

template <class S>
void backward(const SoftmaxBackwardArgs& args) {
  if (goes_to_vendor(args.dtype, args.layout)) return cudnn_softmax_backward(args);
  with_team<S>(args.layout, [&](auto team, const auto& plan) {
    launch(softmax_gradient_rows<typename decltype(team)::type>, plan.grid, args, plan);
  });
}

}  // namespace

SoftmaxKernels softmax_kernels() { return {WEFT_BY_STORAGE(forward), WEFT_BY_STORAGE(backward)}; }

}  // namespace weft::cuda
