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
  int64_t* updates;  ///< how many this parameter has had; the kernel adds one
  double weight_decay;
};

/// Clips, decays and updates in one pass. Changes nothing when the norm is not finite.
struct AdamArgs {
  DType dtype;
  std::span<const AdamSlot> slots;  ///< the list itself is in host memory
  double beta1, beta2, epsilon;
  double clip;  ///< 0 for none
  const double *rate, *norm;
};

/// average = share x + (1 - share) average
struct BlendArgs {
  DType dtype;
  int64_t count;
  const double* share;
  const void* x;
  void* average;
};

struct OptimizerKernels {
  Kernel<GradientNormArgs> gradient_norm;
  Kernel<AdamArgs> adamw;
  Kernel<BlendArgs> blend;
};

}  // namespace weft
