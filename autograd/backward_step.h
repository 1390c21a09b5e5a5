#pragma once

#include <weft/autograd/gradient_sum.h>

#include <span>
#include <utility>

namespace weft {

/// One link's turn in a backward pass: what its backward function reads from and writes to.
class BackwardStep {
 public:
  /// Runs the link, which uses `gradient` up, and frees what it saved unless that is to be
  /// retained. There is a sum for each of its inputs.
  static void run(XLink& link, ResultGradient& gradient, std::span<const GradientSum> sums,
                  bool retain);

  /// The gradient of the op's result, with any strides.
  const Tensor& upstream() const { return upstream_; }
  /// The same, contiguous.
  const Tensor& packed_upstream();
  /// The same, contiguous and free to change. Nothing may ask for it again.
  Tensor own_upstream();
  /// In the order in which the op saved them. They may be moved from, and changed if they
  /// are then their own blocks.
  Tensor& saved(int index) { return saved_[index].tensor; }

  bool wants(int input) const { return sums_[input].dense != nullptr; }
  bool wants_any_after(int input) const;
  const Shape& shape(int input) const { return link_.inputs()[input].shape; }
  const TensorOptions& options(int input) const { return link_.inputs()[input].options; }

  /// Gives an input a finished gradient, with no copy if it is the first.
  void add(int input, Tensor gradient);
  /// Gives an input that is an op's result a part of its gradient to be worked out later.
  void defer(int input, DeferredGradient part);
  /// Contiguous memory for a kernel to write an input's gradient to, or to add it to if one is
  /// there already. Null if it is not wanted.
  Output output(int input);
  /// The same, for the last reader of an upstream gradient of the input's shape, which it may be
  /// given to overwrite.
  Output output_over_upstream(int input);
  /// Like `output` but in the compute dtype, for a kernel that sums 16-bit values in f32 anyway.
  Output wide_output(int input);
  /// An input's gradient so far, for adding to part of it: contiguous, in the compute dtype, and
  /// zero if there is none.
  const Tensor& running_sum(int input);

 private:
  BackwardStep(XLink& link, std::span<const GradientSum> sums, bool retain);

  Output output_as(int input, DType dtype);

  XLink& link_;
  Tensor upstream_;
  std::span<const GradientSum> sums_;
  XLink::List<XLink::Saved> saved_;
  XLink::List<Tensor*> unwritten_;
  std::vector<std::pair<int, Tensor>> later_terms_;  // not in the dtype of their sums
};

}  // namespace weft
