#include <weft/ops/criterion.h>
#include <weft/ops/loss.h>
#include <weft/ops/support.h>

namespace weft {
namespace {

/// The link of the softmax that made these scores with these rows, looking through reshapes; or
/// null.
const XLink* softmax_behind(const Tensor& scores, Scores kind, const RowLayout& layout) {
  const XLink* link = scores.link().get();
  while (link != nullptr && link->name() == "reshape") link = link->inputs()[0].link.get();
  const bool matches =
      link != nullptr && kind != Scores::Logits &&
      link->name() == (kind == Scores::Probabilities ? "softmax" : "log_softmax") &&
      link->parameter("classes") == static_cast<double>(layout.classes) &&
      link->parameter("inner") == static_cast<double>(layout.inner);
  return matches ? link : nullptr;
}

/// If the scores are known to come from a softmax, it must be of this kind and over this axis.
void check_origin(std::string_view op, const Tensor& scores, Scores kind, Axis axis) {
  const std::optional<SoftmaxNote> note = scores.softmax_note();
  if (!note) return;
  WEFT_CHECK(note->logarithmic == (kind == Scores::LogProbabilities), "{}: its input comes from {}",
             op, note->logarithmic ? "log_softmax" : "softmax");
  const RowLayout layout = ClassAxes(op, scores.shape(), axis).layout;
  WEFT_CHECK(layout.classes == note->classes && layout.inner == note->inner,
             "{}: axis {} of shape {} is not the one of {} classes that the softmax was over; give "
             "both the same axis",
             op, axis.index, scores.shape(), note->classes);
}

/// A loss whose gradients are left for backward to compute.
Tensor linked_loss(const char* op, Scores kind, const Tensor& scores, Criterion criterion,
                   const LossOptions& options) {
  const Tensor packed = launch::packed(scores);
  const Tensor losses = criterion.empty_losses();
  criterion.evaluate(packed, losses);
  const Tensor loss = criterion.reduce(losses);

  const Tensor gold = criterion.dense_gold();
  const XLink* softmax = softmax_behind(scores, kind, criterion.layout());
  const std::vector<Tensor> saved = criterion.save({packed, saved_if(gold.requires_grad(), loss)});
  return record(
      loss,
      {.name = op,
       .inputs = {scores, gold},
       .saved = saved,
       .parameters = {{"smoothing", options.smoothing}}},
      [=](BackwardStep& step) {
        const Criterion whole = criterion.restored(step);
        const auto writer = [whole, x = step.saved(Criterion::saved_count)](GradientOf of) {
          return [=](Output gradient) { whole.evaluate(x, {}, of, gradient); };
        };
        if (step.wants(1)) writer(GradientOf::Gold)(step.output(1));
        whole.add_divisor_gradient(step, 1, step.saved(Criterion::saved_count + 1));
        if (!step.wants(0)) return;
        if (softmax != nullptr)
          return step.defer(0, {softmax, writer(GradientOf::Scores), writer(GradientOf::Logits)});
        writer(kind == Scores::Logits ? GradientOf::Logits : GradientOf::Scores)(step.output(0));
      });
}

Tensor loss_on(const char* op, Loss rule, Scores kind, const Tensor& scores, const Gold& gold,
               const LossOptions& options) {
  return observed_loss(op, scores, gold, options, [&] {
    check_floating(op, {scores});
    Criterion criterion(op, rule, kind, scores.shape(), scores.options(), gold, options);
    WEFT_CHECK(
        rule != Loss::SquaredErrorShortcut || !needs_grad(scores) ||
            softmax_behind(scores, kind, criterion.layout()),
        "{}: the shortcut goes straight to the logits, so its input must come from softmax or "
        "log_softmax over the same axis, with nothing but reshapes between",
        op);
    return linked_loss(op, kind, scores, std::move(criterion), options);
  });
}

Tensor gradient_of_logits(const char* op, Loss rule, Scores kind, const Tensor& scores,
                          const Gold& gold, const LossOptions& options) {
  return observed(op, {&scores, gold.tensor()}, no_axes, [&] {
    const NoGrad no_grad;
    check_floating(op, {scores});
    check_origin(op, scores, kind, options.axis);
    const Criterion criterion(op, rule, kind, scores.shape(), scores.options(), gold, options,
                              Reduction::Sum);
    Tensor dx = empty(scores.shape(), scores.options());
    criterion.evaluate(launch::packed(scores), {}, GradientOf::Logits, {dx.mutable_bytes()});
    return dx;
  });
}

}  // namespace

Tensor cross_entropy(const Tensor& logits, const Gold& gold, const LossOptions& options) {
  constexpr const char* op = "cross_entropy";
  return observed_loss(op, logits, gold, options, [&] {
    check_floating(op, {logits});
    Criterion criterion(op, Loss::CrossEntropy, Scores::Logits, logits.shape(), logits.options(),
                        gold, options);
    // The gradient is worked out now only if one factor will finish it. In f16 it would underflow
    // before a scaled loss could lift it.
    if (!needs_grad(logits) || criterion.dense_gold().requires_grad() ||
        criterion.reduction() == Reduction::None || logits.dtype() == DType::F16) {
      return linked_loss(op, Scores::Logits, logits, std::move(criterion), options);
    }
    const Tensor losses = criterion.empty_losses();
    const Tensor dx = empty(logits.shape(), logits.options());
    criterion.evaluate(launch::packed(logits), losses, GradientOf::Logits, {dx.mutable_bytes()});
    return record(
        criterion.reduce(losses),
        {.name = op,
         .inputs = {logits},
         .saved = {dx},
         .parameters = {{"smoothing", options.smoothing}}},
        [](BackwardStep& step) { step.add(0, scaled(std::move(step.saved(0)), step.upstream())); });
  });
}

Tensor nll_loss(const Tensor& y, const Gold& gold, const LossOptions& options) {
  return loss_on("nll_loss", Loss::CrossEntropy, Scores::LogProbabilities, y, gold, options);
}

Tensor kl_div(const Tensor& y, const Gold& gold, const LossOptions& options) {
  return loss_on("kl_div", Loss::KlDivergence, Scores::LogProbabilities, y, gold, options);
}

Tensor log_loss(const Tensor& p, const Gold& gold, const LossOptions& options) {
  return loss_on("log_loss", Loss::CrossEntropy, Scores::Probabilities, p, gold, options);
}

Tensor squared_error(const Tensor& p, const Gold& gold, const LossOptions& options) {
  return loss_on("squared_error", Loss::SquaredError, Scores::Probabilities, p, gold, options);
}

Tensor softmax_loss(const Tensor& y, const Gold& gold, Loss rule, const LossOptions& options) {
  constexpr const char* op = "softmax_loss";
  check_floating(op, {y});
  const std::optional<SoftmaxNote> note = y.softmax_note();
  if (!note)
    fail("{}: the input, of shape {}, must come from softmax or log_softmax", op, y.shape());
  const Scores kind = note->logarithmic ? Scores::LogProbabilities : Scores::Probabilities;
  check_origin(op, y, kind, options.axis);
  return loss_on(op, rule, kind, y, gold, options);
}

Tensor log_softmax_backward(const Tensor& y, const Gold& gold, Loss rule,
                            const LossOptions& options) {
  return gradient_of_logits("log_softmax_backward", rule, Scores::LogProbabilities, y, gold,
                            options);
}

Tensor softmax_backward(const Tensor& p, const Gold& gold, Loss rule, const LossOptions& options) {
  return gradient_of_logits("softmax_backward", rule, Scores::Probabilities, p, gold, options);
}

}  // namespace weft
