// What the loss ops share. Not for public headers.
#pragma once

#include <weft/autograd/backward_step.h>
#include <weft/device/kernels/loss.h>
#include <weft/ops/axis_rules.h>
#include <weft/ops/loss.h>

#include <vector>

namespace weft {

/// A loss rule with its gold and options, checked and laid out for the kernels.
class Criterion {
  enum Part : std::uint8_t {
    Dense,
    Labels,
    RowStarts,
    EntryClasses,
    EntryValues,
    ClassWeights,
    Shares,
    PartCount
  };

 public:
  static constexpr int saved_count = PartCount;

  /// For scores of this shape, and of the dtype and device in `scores`.
  Criterion(const char* op, Loss rule, Scores kind, const Shape& shape, const TensorOptions& scores,
            const Gold& gold, const LossOptions& options, Reduction by_default = Reduction::Mean);

  const RowLayout& layout() const { return axes_.layout; }
  Reduction reduction() const { return reduction_; }
  /// Each row's factor in the result; 0 for padding.
  const Tensor& shares() const { return tensors_[Shares]; }
  /// The gold as an input of the link; undefined unless it is dense.
  Tensor dense_gold() const { return tensors_[Dense]; }

  /// The losses of contiguous `scores`, into their places in `losses` if that is defined, and a
  /// gradient if that is wanted. With the classes last, `scores` may be just the rows from `first`.
  void evaluate(const Tensor& scores, const Tensor& losses, GradientOf of = GradientOf::Logits,
                Output gradient = {}, int64_t first = 0) const;

  /// For a sum or mean over labels, with the classes last: forgets the padding rows, if there are
  /// at least `least` of them, and returns the others' indices. Otherwise the result is not
  /// defined.
  Tensor drop_padding(int64_t least);

  Tensor empty_losses() const;
  /// The op's result.
  Tensor reduce(const Tensor& losses) const;

  /// Moves the tensors out, to be the first that a link saves; `more` follow them, from
  /// `saved_count`.
  std::vector<Tensor> save(std::initializer_list<Tensor> more);
  /// Takes the saved tensors back, with the upstream gradient folded into the shares.
  Criterion restored(BackwardStep& step) const;
  /// With class weights, a mean's divisor depends on dense gold too. Adds that to its gradient.
  void add_divisor_gradient(BackwardStep& step, int input, const Tensor& loss) const;

 private:
  void take_gold(const Gold& gold, const Shape& shape);
  void take_entries(const SparseTensor& gold);
  Tensor constant(const Tensor& given, std::string_view what) const;
  GoldInput gold_input(int64_t first_row) const;

  const char* op_;
  Loss rule_;
  Scores kind_;
  ClassAxes axes_;
  TensorOptions compute_;
  Reduction reduction_;
  double smoothing_;
  std::vector<Tensor> tensors_ = std::vector<Tensor>(PartCount);
};

/// Runs a loss as one observed op. `weight` and `bias` are those of a projection, if it has one.
template <class Op>
Tensor observed_loss(const char* name, const Tensor& scores, const Gold& gold,
                     const LossOptions& options, const Op& op, const Tensor* weight = nullptr,
                     const Tensor* bias = nullptr) {
  const auto rule = [&](int input, int axis) {
    if (options.reduction != Reduction::None || gold.tensor() == nullptr || input > 2)
      return mixed_axis;
    const bool has_classes = input == 0 || (input == 1 && is_floating(gold.tensor()->dtype()));
    return has_classes ? along(scores, options.axis, false)(input, axis) : axis;
  };
  return observed(
      name, {&scores, gold.tensor(), &options.row_weights, &options.class_weights, weight, bias},
      rule, op);
}

/// `x` times one factor, or one for each element: in place if nothing else can see it. Zeros stay
/// zero.
Tensor scaled(Tensor x, const Tensor& factors);

}  // namespace weft
