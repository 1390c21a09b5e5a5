// Gradients, master weights, moments and averages are in a compute dtype.
#pragma once

#include <weft/device/kernels/args.h>

#include <span>

namespace weft {

struct GradientSlot {
  int64_t count;
  const void* gradient;
};

/// The Euclidean norm of all the gradients together.
struct GradientNormArgs {
  DType dtype;
  std::span<const GradientSlot> slots;  ///< the list itself is in host memory
  double* norm;
};

struct AdamSlot : GradientSlot {
  void *parameter, *mean, *variance;
  void* rounded;     ///< gets the new values too, if the dtype is f16 or bf16
  int64_t* updates;  ///< how many this parameter has had; the kernel adds one
  double weight_decay;
};

/// Clips, decays and updates in one pass. Changes nothing when the norm is not finite, or while
/// the device holds a Fault.
struct AdamArgs {
  DType dtype;
  std::span<const AdamSlot> slots;  ///< the list itself is in host memory
  double beta1, beta2, epsilon;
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
  Kernel<AdamArgs> adamw;
  Kernel<BlendArgs> blend;
  Kernel<ReconcileArgs> reconcile;
};

}  // namespace weft
