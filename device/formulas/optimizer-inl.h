/// What brings gradients of this norm down to `limit`; a limit of 0 is none.
WEFT_FORMULA double clip_factor(double norm, double limit) {
  return limit > 0 && norm > limit ? limit / norm : 1;
}

/// One AdamW update (Loshchilov and Hutter, 2019), with all that is the same for a whole parameter
/// worked out once.
template <class V>
struct AdamUpdate {
  V gradient_scale, beta1, rest1, beta2, rest2, epsilon, step_size, variance_scale, kept;

  /// `updates` counts this one.
  template <class Args>
  WEFT_FORMULA AdamUpdate(const Args& args, double weight_decay, double updates)
      : gradient_scale(clip_factor(*args.norm, args.clip)),
        beta1(args.beta1),
        rest1(1 - args.beta1),
        beta2(args.beta2),
        rest2(1 - args.beta2),
        epsilon(args.epsilon),
        step_size(*args.rate / (1 - std::pow(args.beta1, updates))),
        variance_scale(1 / (1 - std::pow(args.beta2, updates))),
        kept(1 - *args.rate * weight_decay) {}

  WEFT_FORMULA void apply(V gradient, V& parameter, V& mean, V& variance) const {
    const V g = gradient * gradient_scale;
    mean = fma(beta1, mean, rest1 * g);
    variance = fma(beta2, variance, rest2 * g * g);
    parameter = parameter * kept - step_size * mean / (sqrt(variance * variance_scale) + epsilon);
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
