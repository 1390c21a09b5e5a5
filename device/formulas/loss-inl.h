// One class's part in each loss rule, from its probability p, y = log p, and its gold g. A row's
// loss is the sum of `loss_term`. docs/losses.md has the derivations.

template <class V>
WEFT_FORMULA V smoothed_gold(V g, V smoothing, V smoothing_per_class) {
  return fma(V(1) - smoothing, g, smoothing_per_class);
}

/// g x, where 0 times anything is 0.
template <class V>
WEFT_FORMULA V gold_times(V g, V x) {
  return select(g == V(0), V(0), g * x);
}

/// A row's part in a mean. With nothing to divide by, the loss is 0.
template <class V>
WEFT_FORMULA V mean_share(V weight, V total) {
  return gold_times(weight, select(total == V(0), V(0), V(1) / total));
}

/// Whether the rule is written in y. The others are written in p.
WEFT_FORMULA constexpr bool is_logarithmic(Loss rule) {
  return rule == Loss::CrossEntropy || rule == Loss::KlDivergence;
}

template <class V>
WEFT_FORMULA V residual(Loss rule, V p, V g) {
  return rule == Loss::OneHotError ? select(g < V(1), V(0), p - g) : p - g;
}

/// `score` is y for the logarithmic rules and p for the others.
template <class V>
WEFT_FORMULA V loss_term(Loss rule, V score, V g) {
  if (rule == Loss::CrossEntropy) return gold_times(g, -score);
  if (rule == Loss::KlDivergence) return gold_times(g, log(g) - score);
  const V r = residual(rule, score, g);
  return V(0.5) * r * r;
}

/// Summed over the row, this is the `coupling` through which each logit feels the other classes.
template <class V>
WEFT_FORMULA V coupling_term(Loss rule, V p, V g) {
  return is_logarithmic(rule) ? g : p * residual(rule, p, g);
}

// dE/dx. Cross-entropy has dE/dy = -g, which log_softmax_gradient turns into sum(g) exp(y) - g.
// The squared errors have dE/dp = the residual, which goes through softmax_gradient. The shortcut
// is no derivative: it is defined as exp(y) - g.
template <class V>
WEFT_FORMULA V logit_gradient(Loss rule, V p, V g, V coupling) {
  if (is_logarithmic(rule)) return fma(p, coupling, -g);
  if (rule == Loss::SquaredErrorShortcut) return p - g;
  return softmax_gradient(p, residual(rule, p, g), coupling);
}

/// dE/dy or dE/dp, whichever the scores hold. The shortcut gets the true one here.
template <class V>
WEFT_FORMULA V score_gradient(Loss rule, Scores kind, V p, V g) {
  const bool by_p = kind == Scores::Probabilities;
  if (is_logarithmic(rule)) return by_p ? gold_times(g, V(-1) / p) : -g;
  return by_p ? residual(rule, p, g) : p * residual(rule, p, g);
}

/// dE/dg, with `score` as in loss_term. KL's is taken as 0 where g is 0.
template <class V>
WEFT_FORMULA V gold_gradient(Loss rule, V score, V g) {
  if (rule == Loss::CrossEntropy) return -score;
  if (rule == Loss::KlDivergence) return select(g == V(0), V(0), log(g) + V(1) - score);
  return -residual(rule, score, g);
}
