#pragma once

#include <weft/device/elementwise_ops.h>
#include <weft/device/kernels/args.h>

namespace weft {

#define WEFT_ENUMERATOR(function, Formula, ...) Formula,
enum class UnaryOp : std::uint8_t { WEFT_UNARY_OPS(WEFT_ENUMERATOR) };
enum class BinaryOp : std::uint8_t { WEFT_BINARY_OPS(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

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
#define WEFT_READS(function, Formula, reads) Reads::reads,
  constexpr Reads table[] = { WEFT_UNARY_OPS(WEFT_READS) };
#undef WEFT_READS
  return table[static_cast<int>(op)];
}

/// `inputs` are a formula's arguments in order, broadcast to `shape` by strides of 0. The output
/// is contiguous, and may be one of the inputs.
struct MapArgs {
  Shape shape;
  DType dtype;
  StridedInput inputs[3];
  Output output;
};

struct ElementwiseKernels {
  void (*unary)(UnaryOp, const MapArgs&);            ///< x
  void (*unary_gradient)(UnaryOp, const MapArgs&);   ///< dy, x or y
  void (*binary)(BinaryOp, const MapArgs&);          ///< a, b
  void (*left_gradient)(BinaryOp, const MapArgs&);   ///< dy, a, b
  void (*right_gradient)(BinaryOp, const MapArgs&);  ///< dy, a, b
};

}  // namespace weft
