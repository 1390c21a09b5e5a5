/// What brings gradients of this norm down to `limit`; a limit of 0 is none.
WEFT_FORMULA double clip_factor(double norm, double limit) {
  return limit > 0 && norm > limit ? limit / norm : 1;
}

/// One update, with all that is the same for a whole parameter worked out once. AdamW (Loshchilov
/// and Hutter, 2019) shrinks the parameter; the others add its decay to the gradient.
template <class V>
struct Updater {
  UpdateRule rule;
  V gradient_scale, beta1, rest1, beta2, rest2, epsilon, step_size, variance_scale, kept, penalty;

  WEFT_FORMULA Updater(const UpdateArgs& args, const UpdateSlot& slot)
      : rule(args.rule),
        gradient_scale(clip_factor(*args.norm, args.clip)),
        beta1(rule.beta1),
        rest1(1 - rule.beta1),
        beta2(rule.beta2),
        rest2(1 - rule.beta2),
        epsilon(rule.epsilon),
        step_size(*args.rate * slot.rate_scale / warmed_up(rule.beta1, slot)),
        variance_scale(1 / warmed_up(rule.beta2, slot)),
        kept(1 - *args.rate * slot.rate_scale * slot.weight_decay),
        penalty(slot.weight_decay) {}

  /// The share of a moment's weight that real gradients make up so far.
  WEFT_FORMULA double warmed_up(double beta, const UpdateSlot& slot) const {
    return rule.is_adam() ? 1 - std::pow(beta, static_cast<double>(*slot.updates)) : 1;
  }

  WEFT_FORMULA void apply(V gradient, V& parameter, V& mean, V& variance) const {
    V g = gradient * gradient_scale;
    if (rule.kind == UpdateRule::Kind::AdamW) {
      parameter = parameter * kept;
    } else {
      g = fma(parameter, penalty, g);
    }
    if (rule.is_adam()) {
      mean = fma(beta1, mean, rest1 * g);
      variance = fma(beta2, variance, rest2 * g * g);
      parameter = parameter - step_size * mean / (sqrt(variance * variance_scale) + epsilon);
    } else {
      mean = fma(beta1, mean, g);
      parameter =
          parameter -
          step_size * (rule.kind == UpdateRule::Kind::Nesterov ? fma(beta1, mean, g) : mean);
    }
  }
};

template <class V>
WEFT_FORMULA V blended(V average, V x, V share) {
  return fma(share, x, (V(1) - share) * average);
}

template <class S, class T>
WEFT_FORMULA T reconciled(T master, S rounded) {
  return static_cast<T>(converted<S>(master)) == static_cast<T>(rounded) ? master
                                                                         : static_cast<T>(rounded);
}
