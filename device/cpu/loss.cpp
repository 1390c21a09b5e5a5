#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/loss.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/gold_entries-inl.h>
#include <weft/device/cpu/row_tiles-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// A group's probabilities and their logarithms, from whichever kind of scores it holds.
template <class T, Scores Kind>
class Distribution {
  using V = Vec<T>;

 public:
  template <class Group>
  HWY_INLINE Distribution(const Group& group, bool needs_p) : x_(group.inputs[0]) {
    if constexpr (Kind == Scores::Logits) {
      T* kept = group.output != x_ ? group.output : group.spare[0];
      const Exponentials<T> sums = exponentiate(group, needs_p ? kept : nullptr);
      exponentials_ = kept;
      shift_ = sums.shift;
      scale_ = softmax_scale(sums.total);
      log_total_ = softmax_log_total(sums.total);
      masked_ = sums.total == V(0);
    } else {
      masked_ = group.all_equal(x_, Kind == Scores::Probabilities ? 0 : -infinity);
    }
  }

  template <class Lanes>
  HWY_INLINE V y(Lanes lanes) const {
    if constexpr (Kind == Scores::Logits) return lanes.load(x_) - shift_ - log_total_;
    return Kind == Scores::Probabilities ? log(lanes.load(x_)) : lanes.load(x_);
  }

  template <class Lanes>
  HWY_INLINE V p(Lanes lanes) const {
    if constexpr (Kind == Scores::Logits) return lanes.load(exponentials_) * scale_;
    return Kind == Scores::Probabilities ? lanes.load(x_) : exp_nonpositive(lanes.load(x_));
  }

  HWY_INLINE Mask<T> masked() const { return masked_; }

 private:
  const T* x_;
  const T* exponentials_ = nullptr;
  V shift_, scale_, log_total_;
  Mask<T> masked_;
};

/// Cross-entropy with index or sparse gold. It is linear in the gold, so every class is taken as if
/// it had no entry, and then the entries are added: they cost nothing but themselves.
template <class T, Scores Kind>
HWY_INLINE void cross_entropy_by_entries(const LossArgs& args, const OneRow<T>& row) {
  using V = Vec<T>;
  constexpr Loss rule = Loss::CrossEntropy;
  const V share = row.per_row(as<T>(args.shares));
  const auto kept = static_cast<T>(1 - args.gold.smoothing);
  const V spread(args.gold.smoothing / static_cast<double>(row.classes));
  const Distribution<T, Kind> scores(row, row.output != nullptr);

  V loss;
  V total_gold(args.gold.smoothing);
  for_each_entry<T>(args.gold, row.first_row, [&](int64_t category, T value) WEFT_INLINED {
    loss = loss + loss_term(rule, scores.y(PartialLanes<T>{category, 1}), V(kept * value));
    total_gold = total_gold + V(kept * value);
  });

  // Smoothing's part of the loss is gathered while the gradient is written, which saves a pass.
  const bool smooths = args.losses != nullptr && args.gold.smoothing > 0;
  V spread_loss;
  const auto gather = [&](auto lanes) WEFT_INLINED {
    spread_loss = fma(spread, lanes.only(scores.y(lanes), 0), spread_loss);
  };
  if (row.output != nullptr) {
    const V factor = select(scores.masked(), V(0), share);
    const V coupling = factor * total_gold;
    const V elsewhere = factor * spread;
    const auto gradient = [&](auto lanes) WEFT_INLINED {
      if (smooths) gather(lanes);
      return logit_gradient(rule, scores.p(lanes), elsewhere, coupling);
    };
    Kind == Scores::Logits ? row.write(gradient) : row.write(with_traffic(row, gradient));
    for_each_entry<T>(args.gold, row.first_row, [&](int64_t category, T value) WEFT_INLINED {
      row.output[category] -= first_lane(factor) * kept * value;
    });
  } else if (smooths) {
    for_lanes<T>(row.classes, gather);
  }
  if (args.losses != nullptr)
    row.store_per_row(as<T>(args.losses), share * (loss - sum_of_lanes(spread_loss)));
}

/// The group's gold, laid out like its scores. Entries are spread over a row that stays in the
/// cache.
template <class T, template <class> class Group>
HWY_NOINLINE const T* gold_values(const LossArgs& args, const Group<T>& group) {
  if (args.gold.dense != nullptr) return group.inputs[1];
  constexpr int64_t width = Group<T>::width;
  T* values = group.spare[1];
  std::fill_n(values, group.classes * width, T(0));
  for (int64_t lane = 0; lane < group.rows; ++lane) {
    const int64_t row = group.first_row + lane;
    if (as<T>(args.shares)[row] == 0) continue;
    for_each_entry<T>(args.gold, row, [&](int64_t category, T value) WEFT_INLINED {
      values[category * width + lane] = value;
    });
  }
  return values;
}

/// Any rule, with any gold.
template <class T, Scores Kind, template <class> class Group>
HWY_NOINLINE void apply_rule(const LossArgs& args, const Group<T> group) {
  using V = Vec<T>;
  const Loss rule = Kind == Scores::Logits ? Loss::CrossEntropy : args.rule;
  const T* values = gold_values(args, group);
  const T* class_weights = as<T>(args.gold.class_weights);
  const V smoothing(args.gold.smoothing);
  const V spread(args.gold.smoothing / static_cast<double>(group.classes));
  const V share = group.per_row(as<T>(args.shares));
  const Mask<T> padding = share == V(0);
  const Distribution<T, Kind> scores(group, group.output != nullptr);

  const auto weighted = [&](auto lanes, V x) WEFT_INLINED {
    return class_weights != nullptr ? gold_times(group.per_class(lanes, class_weights), x) : x;
  };
  const auto g = [&](auto lanes) WEFT_INLINED {
    return weighted(lanes, smoothed_gold(lanes.load(values), smoothing, spread));
  };
  const auto score = [&](auto lanes) WEFT_INLINED {
    return is_logarithmic(rule) ? scores.y(lanes) : scores.p(lanes);
  };
  const auto write = [&](Mask<T> zero, const auto& gradient) WEFT_INLINED {
    group.write(with_traffic(group, [&](auto lanes) WEFT_INLINED {
      return select(zero, V(0), share * gradient(lanes));
    }));
  };

  if (args.losses != nullptr) {
    const V loss = group.sum(with_traffic(
        group, [&](auto lanes) WEFT_INLINED { return loss_term(rule, score(lanes), g(lanes)); }));
    group.store_per_row(as<T>(args.losses), select(padding, V(0), share * loss));
  }
  if (group.output == nullptr) return;
  if (args.gradient_of == GradientOf::Gold) {
    write(padding, [&](auto lanes) WEFT_INLINED {
      return gold_times(V(1) - smoothing,
                        weighted(lanes, gold_gradient(rule, score(lanes), g(lanes))));
    });
  } else if (Kind != Scores::Logits && args.gradient_of == GradientOf::Scores) {
    write(padding, [&](auto lanes) WEFT_INLINED {
      return score_gradient(rule, Kind, scores.p(lanes), g(lanes));
    });
  } else {
    V coupling;
    if (rule != Loss::SquaredErrorShortcut) {
      coupling = group.sum(with_traffic(group, [&](auto lanes) WEFT_INLINED {
        return coupling_term(rule, scores.p(lanes), g(lanes));
      }));
    }
    write(hn::Or(padding, scores.masked()), [&](auto lanes) WEFT_INLINED {
      return logit_gradient(rule, scores.p(lanes), g(lanes), coupling);
    });
  }
}

template <class T, Scores Kind>
void evaluate_scores(const LossArgs& args) {
  const GoldInput& gold = args.gold;
  const bool by_entries = args.is_by_entries();
  const RowOperands operands{args.layout,
                             {{args.scores, args.dtype}, {gold.dense, gold.dense_dtype}},
                             args.gradient,
                             args.gradient_of == GradientOf::Gold ? gold.dense_dtype : args.dtype};
  for_each_group<T>(operands, [&]<class Group>(const Group& group) WEFT_INLINED {
    if constexpr (std::is_same_v<Group, OneRow<T>>) {
      if (as<T>(args.shares)[group.first_row] == 0) {  // padding is not even read
        if (args.losses != nullptr) group.store_per_row(as<T>(args.losses), Vec<T>(0));
        if (group.output != nullptr) group.write([](auto) WEFT_INLINED { return Vec<T>(0); });
        return;
      }
      if (by_entries) return cross_entropy_by_entries<T, Kind>(args, group);
    }
    apply_rule<T, Kind>(args, group);
  });
}

template <class T>
void evaluate(const LossArgs& args) {
  if (args.kind == Scores::Logits) return evaluate_scores<T, Scores::Logits>(args);
  if (args.kind == Scores::Probabilities) return evaluate_scores<T, Scores::Probabilities>(args);
  evaluate_scores<T, Scores::LogProbabilities>(args);
}

template <class T>
void scale(const ScaleArgs& args) {
  const T* factors = as<T>(args.factors);
  if (args.one_factor && *factors == 1) return;
  with_storage<T>(args.dtype, [&]<class S>(S) {
    parallel_for(args.count, 1, [&](Range range) {
      S* x = as<S>(args.x);
      const int64_t step = args.one_factor ? 0 : 1;
      for_lanes<T>(range.begin, range.end, [&](auto lanes) WEFT_INLINED {
        lanes.store(x, gold_times(lanes.load(x), load_strided(lanes, factors, step)));
      });
    });
  });
}

/// Few enough to stay in the last-level cache, unless that would make the products inefficient.
LogitChunks logit_chunks(int64_t classes, DType dtype) {
  constexpr int64_t cached_bytes = int64_t{16} << 20;
  return {std::max<int64_t>(512, cached_bytes / std::max<int64_t>(classes * size_of(dtype), 1)),
          classes, true};
}

LossKernels table() { return {WEFT_KERNEL(evaluate), WEFT_KERNEL(scale), logit_chunks}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(loss_kernels)
#endif
