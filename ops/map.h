// From operands to an elementwise kernel. Not for public headers.
#pragma once

#include <weft/ops/fold.h>
#include <weft/ops/operand.h>

namespace weft {

/// A braced list of one to three, for the length of a call. Copies of them would cost a small op a
/// tenth of its time.
class OperandList {
 public:
  OperandList(const Operand& a) : all_{&a}, count_(1) {}
  OperandList(const Operand& a, const Operand& b) : all_{&a, &b}, count_(2) {}
  OperandList(const Operand& a, const Operand& b, const Operand& c) : all_{&a, &b, &c}, count_(3) {}

  const Operand* const* begin() const { return all_; }
  const Operand* const* end() const { return all_ + count_; }
  /// Null past the end.
  const Operand* operator[](int index) const { return all_[index]; }

 private:
  const Operand* all_[3];
  int count_;
};

/// Operands that have been checked and broadcast, with the dtype of their result.
class Map {
 public:
  template <class Op>
  using Member = MapKernel<Op> ElementwiseKernels::*;

  Map(std::string_view op, Numbers numbers, const OperandList& operands);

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

  /// Gives the result to a link's input, which may have been broadcast, as its gradient. The
  /// inputs take their turns in order, so the last may overwrite the upstream gradient.
  template <class Op>
  void run_backward(BackwardStep& step, int input, Member<Op> kernel, Op op) {
    if (order_ || step.shape(input) != args_.shape)
      return add_reduced(step, input, run(kernel, op));
    run_into(step.wants_any_after(input) ? step.output(input) : step.output_over_upstream(input),
             kernel, op);
  }

 private:
  Tensor make_result(DType dtype);

  Device device_;
  MapArgs args_;
  std::optional<Shape> order_;  // of the result's axes in memory, unless that is the usual one
};

/// For a link's inputs: undefined for a number.
inline const Tensor& tensor_of(const Operand& x) {
  static const Tensor none;
  return x.tensor != nullptr ? *x.tensor : none;
}

/// In backward: a tensor that was saved, or else the number that stood there or will not be read.
inline Operand saved_or(const Tensor& saved, double number) {
  return saved.defined() ? Operand(saved) : Operand(number);
}

}  // namespace weft
