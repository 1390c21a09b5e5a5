// Weight matrices in the order in which a product reads them, for inference.
#pragma once

#include <weft/core/rounding.h>
#include <weft/device/kernels/args.h>
#include <weft/device/kernels/elementwise.h>

#include <optional>

namespace weft {

/// A matrix [out, in] as panels [out / 16, depth, 16] of 32-bit words, each an f32 or four
/// neighbouring int8 of a row. Zeros fill up the last word and the last block of rows.
struct Panels {
  static constexpr int64_t panel_rows = 16, block_rows = 64;
  /// Sums of this many products of two bytes fit 32 bits.
  static constexpr int64_t widest_int8 = 65536;

  int64_t out, in;
  bool int8;
  void* words;
  /// For int8, one for each padded row: what its integers are multiplied by, and their sum.
  float *scales, *sums;

  constexpr int64_t depth() const { return int8 ? (in + 3) / 4 : in; }
  constexpr int64_t blocks() const { return ceil_div(out, block_rows); }
};

struct LayOutArgs {
  Panels to;
  /// [out, in]: f32, which int8 panels round; or, if there are scales, int8.
  const void* rows;
  const float* scales;
};

/// y[count, out] = activation(x[count, in] weight^T + bias), all f32. A row's result does not
/// depend on the other rows, or on the number of threads.
struct PanelProductArgs {
  Panels weight;
  int64_t count;
  const float *x, *bias;
  std::optional<UnaryOp> activation;
  float* y;
};

/// to[i] = weight[ids[i]], or every row if `ids` is null.
struct PanelRowsArgs {
  Panels weight;
  int64_t count;
  const int64_t* ids;
  float* to;
};

/// All null on a device that reads weights as they are.
struct LaidOutKernels {
  Kernel<LayOutArgs> lay_out;
  Kernel<PanelProductArgs> multiply;
  Kernel<PanelRowsArgs> rows;
};

}  // namespace weft
