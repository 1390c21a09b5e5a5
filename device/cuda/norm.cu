#include <weft/core/capture.h>
#include <weft/device/cuda/folds.h>

namespace weft::cuda {
namespace {

template <class S>
struct PerClass {
  const void* data;

  template <int N>
  WEFT_DEVICE Pack<Compute<S>, N> operator()(Span<N> span) const {
    return read<S, N>(data, span.category);
  }
};

template <class S>
WEFT_GLOBAL void normalize_rows(LayerNormArgs args, typename AlongRow<S>::Plan plan) {
  await_earlier_kernels();
  using T = Compute<S>;
  const AlongRow<S> team(plan, args.x);
  const T share = T(1) / static_cast<T>(args.width);
  const T mean = args.centred ? share * team.sum([](T x) { return x; }) : 0;
  const T variance = share * team.sum([&](T x) { return (x - mean) * (x - mean); });
  const T inverse_std = inverse_deviation(variance, static_cast<T>(args.epsilon));
  team.for_each(PerClass<S>{args.weight}, [&](auto span, const auto& x, const auto& weight) {
    const auto bias = args.bias != nullptr ? PerClass<S>{args.bias}(span) : Pack<T, span.size>{};
    write<S>({args.y}, span.offset, pack_of<T, span.size>([&](int i) {
               return fma(normalized(x[i], mean, inverse_std), weight[i], bias[i]);
             }));
  });
  if (team.live && team.rank() == 0)
    store(static_cast<T*>(args.statistics) + 2 * team.row, Pack<T, 2>{mean, inverse_std});
}

template <class S>
void layer_norm(const LayerNormArgs& args) {
  const auto plan = AlongRow<S>::plan({args.rows, args.width, 1});
  launch(normalize_rows<S>, plan.grid, args, plan);
}

/// The gradient of the normalised input.
template <class S>
struct WeightedUpstream {
  const void *dy, *weight;

  template <int N>
  WEFT_DEVICE Pack<Compute<S>, N> operator()(Span<N> span) const {
    const auto upstream = read<S, N>(dy, span.offset);
    const auto factor = read<S, N>(weight, span.category);
    return pack_of<Compute<S>, N>([&](int i) { return upstream[i] * factor[i]; });
  }
};

template <class S>
WEFT_GLOBAL void input_gradient(LayerNormBackwardArgs args, typename AlongRow<S>::Plan plan) {
  await_earlier_kernels();
  using T = Compute<S>;
  const AlongRow<S> team(plan, args.x);
  const Pack<T, 2> statistics = read<T, 2>(args.statistics, team.live ? 2 * team.row : 0);
  const auto n = [&](T x) { return normalized(x, statistics[0], statistics[1]); };
  const WeightedUpstream<S> upstream{args.dy, args.weight};
  T sum_dn = 0;
  const T share = T(1) / static_cast<T>(args.width);
  const T mean_dn_n = share * team.sum(upstream, [&](T x, T dn, int64_t) {
    sum_dn += dn;
    return dn * n(x);
  });
  const T mean_dn = args.centred ? share * team.sum_over_team(sum_dn) : 0;
  team.write_row(args.dx, upstream, [&](T x, T dn, int64_t) {
    return layer_norm_gradient(n(x), dn, mean_dn, mean_dn_n, statistics[1]);
  });
}

/// Summed down the columns, so a span's class is the input's row.
template <class S>
struct WeightTerm {
  static constexpr int together = pack_size<S>;
  const void *dy, *x, *statistics;

  template <int N>
  WEFT_DEVICE Pack<Compute<S>, N> operator()(Count<N>, Span<1> span) const {
    const auto of_row = read<Compute<S>, 2>(statistics, 2 * span.category);
    const auto upstream = read<S, N>(dy, span.offset);
    const auto input = read<S, N>(x, span.offset);
    return pack_of<Compute<S>, N>(
        [&](int i) { return upstream[i] * normalized(input[i], of_row[0], of_row[1]); });
  }
};

template <class S>
void layer_norm_backward(const LayerNormBackwardArgs& args) {
  using T = Compute<S>;
  const auto plan = AlongRow<S>::plan({args.rows, args.width, 1});
  const RowLayout columns{1, args.rows, args.width};
  const WeightTerm<S> weight_term{args.dy, args.x, args.statistics};
  side_by_side(
      Device::cuda(Gpu::active().index()), are_apart(args.dx, args.dweight, args.dbias),
      if_wanted(args.dx, [&](Output) { launch(input_gradient<S>, plan.grid, args, plan); }),
      if_wanted(args.dweight, [&](Output to) { fold_rows<T>(columns, weight_term, to); }),
      if_wanted(args.dbias, [&](Output to) { fold_rows<T>(columns, Element<S>{args.dy}, to); }));
}

}  // namespace

NormKernels norm_kernels() {
  return {WEFT_BY_STORAGE(layer_norm), WEFT_BY_STORAGE(layer_norm_backward)};
}

}  // namespace weft::cuda
