#pragma once

#include <weft/autograd/xlink.h>
#include <weft/device/kernels/args.h>

#include <span>

namespace weft {

/// Adds `gradient` to `sum`, in place where nobody else can see the change.
void accumulate_gradient(Tensor& sum, Tensor gradient);

/// One link's turn in a backward pass: what its backward function reads from and writes to.
class BackwardStep {
 public:
  /// Runs the link, and frees what it saved. `sums` has the gradient so far of each of its inputs,
  /// or null where none is wanted.
  static void run(XLink& link, Tensor upstream, std::span<Tensor* const> sums);

  /// The gradient of the op's result, with any strides.
  const Tensor& upstream() const { return upstream_; }
  /// The same, contiguous.
  const Tensor& packed_upstream();
  /// In the order in which the op saved them. They may be moved from.
  Tensor& saved(int index) { return saved_[index].tensor; }

  bool wants(int input) const { return sums_[input] != nullptr; }
  const Shape& shape(int input) const { return link_.inputs()[input].shape; }

  /// Gives an input a finished gradient, with no copy if it is the first.
  void add(int input, Tensor gradient);
  /// Contiguous memory for a kernel to write an input's gradient to, or to add it to if one is
  /// there already. Null if it is not wanted.
  Output output(int input);
  /// An input's gradient so far, contiguous and zero if there is none, for adding to part of it.
  const Tensor& running_sum(int input);

 private:
  BackwardStep(XLink& link, Tensor upstream, std::span<Tensor* const> sums);

  XLink& link_;
  Tensor upstream_;
  TensorOptions options_;
  std::span<Tensor* const> sums_;
  std::vector<XLink::Saved> saved_;
  std::vector<Tensor*> unwritten_;
};

}  // namespace weft
