// Gradients, master weights, moments and averages are in a compute dtype.
#pragma once

#include <weft/device/kernels/args.h>

#include <span>

namespace weft {

struct GradientSlot {
  int64_t count;
  const void* gradient;
};

/// The Euclidean norm of all the gradients together; NaN while the device holds a Fault.
struct GradientNormArgs {
  DType dtype;
  std::span<const GradientSlot> slots;  ///< the list itself is in host memory
  double* norm;
};

struct UpdateSlot : GradientSlot {
  void* parameter;
  void *mean, *variance;  ///< null where the rule has no use for them
  void* rounded;          ///< gets the new values too, if the dtype is f16 or bf16
  int64_t* updates;       ///< how many this parameter has had; the kernel adds one
  double rate_scale, weight_decay;
};

/// The optimisers that have a kernel.
struct UpdateRule {
  enum class Kind : std::uint8_t { AdamW, Adam, Sgd, Nesterov };

  Kind kind;
  double beta1;  ///< SGD's momentum
  double beta2 = 0, epsilon = 0;

  constexpr bool is_adam() const { return kind == Kind::AdamW || kind == Kind::Adam; }
};

/// Clips, decays and updates in one pass. Changes nothing when the norm is not finite.
struct UpdateArgs {
  DType dtype;
  std::span<const UpdateSlot> slots;  ///< the list itself is in host memory
  UpdateRule rule;
  double clip;  ///< 0 for none
  const double *rate, *norm;
};

struct BlendSlot {
  int64_t count;
  const void* x;
  void* average;
};

/// average = share x + (1 - share) average
struct BlendArgs {
  DType dtype;
  std::span<const BlendSlot> slots;  ///< the list itself is in host memory
  const double* share;
};

/// Gives a master the value of each element that is no longer its rounded copy.
struct ReconcileArgs {
  DType dtype;  ///< of `rounded`
  int64_t count;
  const void* rounded;
  void* master;
};

struct OptimizerKernels {
  Kernel<GradientNormArgs> gradient_norm;
  Kernel<UpdateArgs> update;
  Kernel<BlendArgs> blend;
  Kernel<ReconcileArgs> reconcile;
};

}  // namespace weft
