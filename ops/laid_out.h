// A weight matrix that `linear` and `embedding` read in a form of its own. Not for public headers.
#pragma once

#include <weft/core/tensor.h>
#include <weft/device/kernels/laid_out.h>

#include <mutex>

namespace weft {

class LaidOut {
 public:
  static bool is_possible(const TensorOptions& options);
  /// A matrix to lay out. Its plain elements take no memory until some other op reads them.
  static Tensor reserve(const Shape& shape);
  /// Both give a reserved matrix its values. int8 has a scale for each row.
  static void assign(const Tensor& weight, const Tensor& values, bool as_int8);
  static void assign(const Tensor& weight, const std::int8_t* integers, const Tensor& scales);

  /// Null unless `weight` is the whole of such a matrix, and has not been written to since.
  static const LaidOut* of(const Tensor& weight);

  LaidOut(const Tensor& weight, bool as_int8);

  /// If set, runs before each use.
  mutable std::function<void()> before_use;

  bool is_finite() const;
  bool is_int8() const { return panels_.int8; }
  /// Of an int8 matrix.
  Tensor scales() const;
  /// For i64 `ids`, or all rows if they are not defined.
  Tensor rows(const Tensor& ids = {}) const;
  Tensor project(const Tensor& x, const Tensor& bias, std::optional<UnaryOp> activation) const;

 private:
  static void assign(const Tensor& weight, bool as_int8, const void* rows, const float* scales);

  Panels panels_;
  Tensor words_, scales_and_sums_;
  std::uint64_t version_;
  mutable std::once_flag made_plain_;
};

}  // namespace weft
