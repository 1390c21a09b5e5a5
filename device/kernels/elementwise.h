#pragma once

#include <weft/device/elementwise_ops.h>
#include <weft/device/kernels/args.h>

namespace weft {

#define WEFT_ENUMERATOR(function, Formula, ...) Formula,
enum class UnaryOp : std::uint8_t { WEFT_UNARY_OPS(WEFT_ENUMERATOR) };
enum class BinaryOp : std::uint8_t { WEFT_BINARY_OPS(WEFT_ENUMERATOR) };
enum class Comparison : std::uint8_t { WEFT_COMPARISONS(WEFT_ENUMERATOR) };
enum class TernaryOp : std::uint8_t { WEFT_TERNARY_OPS(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

enum class Numbers : std::uint8_t { Any, Real };

/// What an operand's gradient needs from the forward pass, and so what the link saves.
enum class Reads : std::uint8_t {
  Unchanged,  ///< nothing, and it is the upstream gradient itself
  Nothing,
  Result,
  Self,
  Other,
  Both,
};

constexpr Reads gradient_reads(UnaryOp op) {
#define WEFT_READS(function, Formula, numbers, reads) Reads::reads,
  constexpr Reads table[] = { WEFT_UNARY_OPS(WEFT_READS) };
#undef WEFT_READS
  return table[static_cast<int>(op)];
}

/// A number that is exact both as a real and, if it is one, as an integer.
struct Constant {
  double real = 0;
  int64_t integer = 0;

  template <class T>
  constexpr T as() const {
    return std::is_integral_v<T> ? static_cast<T>(integer) : static_cast<T>(real);
  }
};

/// Elements of any dtype; or with null `data`, and strides of 0, one constant.
struct MapOperand {
  const void* data = nullptr;
  DType dtype = DType::F32;
  Strides strides{};
  Constant constant{};
};

/// `inputs` are a formula's arguments in order, broadcast to `shape` by strides of 0. The output
/// is contiguous, and may be one of the inputs.
struct MapArgs {
  Shape shape;
  DType computed_in;  ///< f32, f64 or i64; or bool, which i64 may stand in for
  MapOperand inputs[3];
  DType dtype;  ///< of the output
  Output output;
};

template <class Op>
using MapKernel = void (*)(Op, const MapArgs&);

struct ElementwiseKernels {
  MapKernel<UnaryOp> unary;            ///< x
  MapKernel<UnaryOp> unary_gradient;   ///< dy, x or y
  MapKernel<BinaryOp> binary;          ///< a, b
  MapKernel<BinaryOp> left_gradient;   ///< dy, a, b
  MapKernel<BinaryOp> right_gradient;  ///< dy, a, b
  MapKernel<Comparison> compare;       ///< a, b
  MapKernel<TernaryOp> ternary;        ///< a, b, c
};

}  // namespace weft
