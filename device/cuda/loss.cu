#include <weft/device/cuda/gold_entries.h>

namespace weft::cuda {
namespace {

/// A row's probabilities and their logarithms, from whichever kind of scores it holds.
template <class T>
struct Distribution {
  bool holds_p, masked;
  T shift = 0, scale = 1, log_total = 0;

  template <class Team>
  WEFT_DEVICE Distribution(const Team& team, bool holds_logits, bool holds_probabilities)
      : holds_p(holds_probabilities) {
    if (holds_logits) {
      const Pack<T, 2> sums = exponentiate(team);
      shift = sums[0];
      scale = softmax_scale(sums[1]);
      log_total = softmax_log_total(sums[1]);
      masked = sums[1] == 0;
    } else {
      const T impossible = holds_p ? T(0) : T(-infinity);
      masked = team.sum([&](T x) { return x == impossible ? T(0) : T(1); }) == 0;
    }
  }

  WEFT_DEVICE T y(T x) const { return holds_p ? log(x) : x - shift - log_total; }
  WEFT_DEVICE T p(T x) const { return holds_p ? x : exp_nonpositive(x - shift) * scale; }
};

template <class T>
struct Smoothing {
  T amount, spread;

  WEFT_DEVICE explicit Smoothing(const LossArgs& args)
      : amount(static_cast<T>(args.gold.smoothing)),
        spread(amount / static_cast<T>(args.layout.classes)) {}

  WEFT_DEVICE T operator()(T gold) const { return smoothed_gold(gold, amount, spread); }
};

/// Cross-entropy of logits or log-probabilities with index or sparse gold. It is linear in the
/// gold, so a class with no entry costs a few instructions, which is all that memory's speed
/// leaves.
template <class Team>
WEFT_GLOBAL_IN_PAIRS(typename Team::T)
void cross_entropy_rows(LossArgs args, typename Team::Plan plan) {
  await_earlier_kernels();
  using T = typename Team::T;
  constexpr Loss rule = Loss::CrossEntropy;
  const Team team(plan, args.scores);
  const T share = team.live ? read_one<T>(args.shares, team.row) : 0;
  const Entries<T> entries(args.gold, team.row, share != 0);
  T given = 1;
  if (args.gold.labels == nullptr) {
    given = 0;
    const auto [first, end] = entries.left();
    for (int64_t entry = first + Team::rank(); entry < end; entry += Team::size())
      given += entries.value(entry);
    given = team.sum_over_team(given);
  }
  const Distribution<T> scores(team, args.kind == Scores::Logits, false);
  const Smoothing<T> smoothed(args);
  const T coupling = share * smoothed_gold(given, smoothed.amount, smoothed.amount);

  typename Team::Total sum_of_y = 0;
  T loss_of_entries = 0;
  const bool writes = args.gradient.data != nullptr;
  const bool silent = share == 0 || scores.masked;
  team.for_each(entries, [&](auto span, const auto& x, auto in_span) {
    auto gradient = pack_of<T, span.size>([&](int i) {
      sum_of_y += scores.y(x[i]);
      return logit_gradient(rule, scores.p(x[i]), share * smoothed.spread, coupling);
    });
    entries.visit(span, in_span, [&](int i, T gold) {
      loss_of_entries += loss_term(rule, scores.y(x[i]), gold);
      gradient[i] -= share * (1 - smoothed.amount) * gold;
    });
    if (writes && !silent) write<typename Team::Storage>(args.gradient, span.offset, gradient);
  });
  if (writes && silent)
    team.write_row(args.gradient, NoInput{}, [](T, T, int64_t) { return T(0); });
  if (args.losses == nullptr) return;
  const T loss = gold_times(1 - smoothed.amount, loss_of_entries) +
                 loss_term(rule, static_cast<T>(sum_of_y), smoothed.spread);
  team.write_per_row(args.losses, gold_times(share, team.sum_over_team(loss)));
}

/// Without smoothing, the loss of scores that are normalised already reads only its entries.
template <class S>
WEFT_GLOBAL void cross_entropy_of_entries(LossArgs args) {
  await_earlier_kernels();
  using T = Compute<S>;
  const int64_t row = thread_index();
  if (row >= args.layout.rows()) return;
  const T share = read_one<T>(args.shares, row);
  const Entries<T> entries(args.gold, row, share != 0);
  T loss = 0;
  for (auto [entry, end] = entries.left(); entry < end; ++entry) {
    const T x = read_one<S>(
        args.scores, args.layout.start_of(row) + entries.category(entry) * args.layout.inner);
    loss += loss_term(Loss::CrossEntropy, args.kind == Scores::Probabilities ? log(x) : x,
                      entries.value(entry));
  }
  static_cast<T*>(args.losses)[row] = share * loss;
}

template <class T>
struct AnyGold {
  const GoldInput& gold;
  Entries<T> entries;

  template <int N>
  WEFT_DEVICE Pack<T, N> operator()(Span<N> span) {
    if (gold.dense != nullptr) return read_dense<T>(gold, span);
    Pack<T, N> values{};
    entries.visit(span, entries(span), [&](int i, T value) { values[i] += value; });
    return values;
  }
};

/// Any rule, with any gold.
template <class Team>
WEFT_GLOBAL void apply_rule(const __grid_constant__ LossArgs args, typename Team::Plan plan) {
  await_earlier_kernels();
  using T = typename Team::T;
  const Team team(plan, args.scores);
  const Loss rule = args.rule;
  const T share = team.live ? read_one<T>(args.shares, team.row) : 0;
  const Distribution<T> scores(team, args.kind == Scores::Logits,
                               args.kind == Scores::Probabilities);
  const Smoothing<T> smoothed(args);
  const AnyGold<T> reader{args.gold, {args.gold, team.row, share != 0}};
  const T* class_weights = static_cast<const T*>(args.gold.class_weights);
  const auto weighted = [&](T x, int64_t category) {
    return class_weights != nullptr ? gold_times(class_weights[category], x) : x;
  };
  const auto score = [&](T x) { return is_logarithmic(rule) ? scores.y(x) : scores.p(x); };

  typename Team::Total loss = 0;
  const T coupling = team.sum(reader, [&](T x, T gold, int64_t category) {
    const T g = weighted(smoothed(gold), category);
    if (args.losses != nullptr) loss += loss_term(rule, score(x), g);
    return coupling_term(rule, scores.p(x), g);
  });
  if (args.losses != nullptr)
    team.write_per_row(args.losses, gold_times(share, team.sum_over_team(loss)));
  if (args.gradient.data == nullptr) return;

  const GradientOf of = args.gradient_of;
  const bool silent = share == 0 || (of == GradientOf::Logits && scores.masked);
  const auto gradient = [&](T x, T gold, int64_t category) {
    const T g = weighted(smoothed(gold), category);
    if (silent) return T(0);
    if (of == GradientOf::Logits) return share * logit_gradient(rule, scores.p(x), g, coupling);
    if (of == GradientOf::Scores) return share * score_gradient(rule, args.kind, scores.p(x), g);
    return share *
           gold_times(1 - smoothed.amount, weighted(gold_gradient(rule, score(x), g), category));
  };
  team.emit(reader, gradient, [&](int64_t offset, const auto& values) {
    with_storage<T>(of == GradientOf::Gold ? args.gold.dense_dtype : args.dtype,
                    [&](auto stored) { write<decltype(stored)>(args.gradient, offset, values); });
  });
}

template <class S>
void evaluate(const LossArgs& args) {
  const bool writes = args.gradient.data != nullptr;
  if (args.is_by_entries() && !writes && args.kind != Scores::Logits && args.gold.smoothing == 0)
    return launch(cross_entropy_of_entries<S>, thread_each(args.layout.rows()), args);
  const bool is_plain = args.is_by_entries() && args.kind != Scores::Probabilities;
  with_team<S>(args.layout, [&](auto team, const auto& plan) {
    using Team = typename decltype(team)::type;
    launch(is_plain ? cross_entropy_rows<Team> : apply_rule<Team>, plan.grid, args, plan);
  });
}

/// Few blocks, each of which goes a long way: the usual factor is 1, and they all end at once.
template <class S>
WEFT_GLOBAL void scale_elements(ScaleArgs args) {
  await_earlier_kernels();
  using T = Compute<S>;
  if (args.one_factor && read_one<T>(args.factors, 0) == 1) return;
  const int64_t step = args.one_factor ? 0 : 1;
  const int64_t sweep = int64_t{gridDim.x} * blockDim.x * pack_size<S>;
  for (int64_t first = thread_index() * pack_size<S>; first < args.count; first += sweep) {
    whole_or_singly<pack_size<S>>(first, args.count, [&](auto count, int64_t at) {
      constexpr int n = decltype(count)::value;
      const auto x = read<S, n>(args.x, at);
      const auto factors = read<T, n>(args.factors, at * step, step);
      write<S>({args.x}, at, pack_of<T, n>([&](int i) { return gold_times(x[i], factors[i]); }));
    });
  }
}

template <class S>
void scale(const ScaleArgs& args) {
  Grid grid = thread_each(ceil_div(args.count, pack_size<S>));
  grid.blocks = std::min<int64_t>(grid.blocks, 1024);
  launch(scale_elements<S>, grid, args);
}

/// Products need tall chunks to reach their speed, so memory alone sets the limit. In 16 bits they
/// also need rows that start on 16 bytes, and do best on 128.
LogitChunks logit_chunks(int64_t classes, DType dtype) {
  constexpr int64_t most_bytes = int64_t{1} << 30;
  const int64_t fitting = most_bytes / std::max<int64_t>(classes * size_of(dtype), 1);
  return {std::clamp<int64_t>(fitting, 512, 4096),
          is_narrow(dtype) && classes % 8 != 0 ? round_up(classes, 64) : classes};
}

}  // namespace

LossKernels loss_kernels() {
  return {WEFT_BY_STORAGE(evaluate), WEFT_BY_STORAGE(scale), logit_chunks};
}

}  // namespace weft::cuda
