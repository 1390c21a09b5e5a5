// From operands to an elementwise kernel. Not for public headers.
#pragma once

#include <weft/ops/operand.h>
#include <weft/ops/support.h>

namespace weft {

/// Operands that have been checked and broadcast, with the dtype of their result.
class Map {
 public:
  template <class Op>
  using Member = MapKernel<Op> ElementwiseKernels::*;

  Map(std::string_view op, Numbers numbers, std::initializer_list<Operand> operands);

  /// The result is laid out like the first operand that has its shape.
  template <class Op>
  Tensor run(Member<Op> kernel, Op op, std::optional<DType> dtype = {}) {
    Tensor result = make_result(dtype.value_or(args_.dtype));
    (backend(device_).elementwise.*kernel)(op, args_);
    return result;
  }

  /// To contiguous memory of the result's shape and dtype.
  template <class Op>
  void run_into(Output output, Member<Op> kernel, Op op) {
    args_.output = output;
    (backend(device_).elementwise.*kernel)(op, args_);
  }

  /// Gives the result to a link's input, which may have been broadcast, as its gradient.
  template <class Op>
  void run_backward(BackwardStep& step, int input, Member<Op> kernel, Op op) {
    if (order_ || step.shape(input) != args_.shape)
      return add_reduced(step, input, run(kernel, op));
    run_into(step.output(input), kernel, op);
  }

 private:
  Tensor make_result(DType dtype);

  MapArgs args_{};
  int count_ = 0;
  Device device_;
  std::optional<Shape> order_;  // of the result's axes in memory, unless that is the usual one
};

/// For a link's inputs: undefined for a number.
inline Tensor tensor_of(const Operand& x) { return x.tensor != nullptr ? *x.tensor : Tensor(); }

/// In backward: a tensor that was saved, or else the number that stood there or will not be read.
inline Operand saved_or(const Tensor& saved, double number) {
  return saved.defined() ? Operand(saved) : Operand(number);
}

}  // namespace weft
