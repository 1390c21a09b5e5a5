// From tensors to matrix products, for the ops that are built on them.
#pragma once

#include <weft/core/tensor.h>
#include <weft/device/kernels/matmul.h>

namespace weft {

/// A matrix, or a batch of them, laid out so that a product can read it: a view if the strides
/// allow, and otherwise a copy.
class Factor {
 public:
  /// The last two axes of `x` are the matrix; one before them is the batch.
  explicit Factor(const Tensor& x);
  /// The last axis of `x` is the matrix's columns, and all the others together its rows.
  static Factor rows_of(const Tensor& x);

  Factor transposed() const;
  Factor slice_rows(int64_t begin, int64_t end) const;
  const Tensor& tensor() const { return tensor_; }

  /// The arguments for `a` times `b`, which have the same batch if any, into `c`.
  friend MatmulArgs product_args(const Factor& a, const Factor& b, Output c);

 private:
  MatrixInput input() const;

  Tensor tensor_;
};

void multiply(const Factor& a, const Factor& b, Output c);
/// Into the compute dtype.
void multiply_wide(const Factor& a, const Factor& b, Output c);

/// Throws unless `x` is [..., in], `weight` is [out, in] and `bias`, if defined, is [out].
void check_projection(std::string_view op, const Tensor& x, const Tensor& weight,
                      const Tensor& bias);

struct ProjectionGradients {
  Output dx;
  Output dweight, dbias;  ///< in the compute dtype
};

/// The gradients of z = x weight^T + bias, from dz. Those that are not wanted are skipped, and
/// their operands not read.
void backward_projection(const Factor& dz, const Tensor& x, const Tensor& weight,
                         const ProjectionGradients& gradients);

}  // namespace weft
