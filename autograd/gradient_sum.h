#pragma once

#include <weft/autograd/xlink.h>
#include <weft/device/kernels/args.h>

#include <functional>
#include <vector>

namespace weft {

/// A part of a tensor's gradient that is described instead of stored, because it can be taken
/// through the link that made the tensor in one go. Both functions write contiguous memory.
struct DeferredGradient {
  /// That link. Each link between it and the tensor must keep the elements and their order.
  const XLink* producer;
  /// Writes the part itself, for anyone who looks at the tensor's gradient.
  std::function<void(Output)> write;
  /// Writes what the part adds to the gradient of the producer's only input.
  std::function<void(Output)> write_through;
};

/// Adds `gradient` to `sum`, in place where nobody else can see the change. A sum of 16-bit
/// gradients becomes f32 with its second term, unless it may stay narrow.
void accumulate_gradient(Tensor& sum, Tensor gradient, bool may_stay_narrow = false);

/// Where the gradient of one of a link's inputs gathers. Both are null if it is not wanted, and
/// `deferred` is for a leaf.
struct GradientSum {
  Tensor* dense = nullptr;
  std::vector<DeferredGradient>* deferred = nullptr;
  /// For the first few terms of a result's gradient, which lose little by being added in 16 bits.
  bool may_stay_narrow = false;
};

/// All that has reached a link's result.
struct ResultGradient {
  /// `use` is that of the result by a later link.
  explicit ResultGradient(const XLink::Input& use) : shape(use.shape), options(use.options) {}

  Shape shape;
  TensorOptions options;
  Tensor dense;
  std::vector<DeferredGradient> deferred;
  int terms = 0;

  /// The parts added up.
  Tensor total() const;
};

}  // namespace weft
