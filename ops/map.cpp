#include <weft/ops/map.h>

#include <algorithm>

namespace weft {
namespace {

/// A floating tensor's dtype wins over integers, bools and numbers.
DType result_dtype(std::string_view op, Numbers numbers, const OperandList& operands) {
  std::optional<DType> floating;
  std::optional<DType> integer;
  bool is_real = numbers == Numbers::Real;
  for (const Operand* operand : operands) {
    if (operand->tensor == nullptr) {
      is_real = is_real || !operand->is_integer;
    } else if (const DType dtype = operand->tensor->dtype(); is_floating(dtype)) {
      WEFT_CHECK(dtype == floating.value_or(dtype),
                 "{}: the inputs are {} and {}; convert one with to()", op,
                 floating.value_or(dtype), dtype);
      floating = dtype;
    } else if (is_integer(dtype)) {
      integer = std::max(dtype, integer.value_or(dtype));
    }
  }
  return floating.value_or(is_real ? DType::F32 : integer.value_or(DType::I64));
}

bool is_flag(const Operand* x) {
  return x->tensor != nullptr ? x->tensor->dtype() == DType::Bool : x->real == 0 || x->real == 1;
}

/// Throws unless there are tensors, all defined and on one device.
Device common_device(std::string_view op, const OperandList& operands) {
  const Tensor* first = nullptr;
  for (const Operand* operand : operands) {
    const Tensor* x = operand->tensor;
    if (x == nullptr) continue;
    WEFT_CHECK(x->defined(), "{}: an input is not defined", op);
    if (first == nullptr) first = x;
    check_same_device(op, *first, *x);
  }
  WEFT_CHECK(first != nullptr, "{}: one of the inputs must be a tensor", op);
  return first->device();
}

Shape common_shape(std::string_view op, const OperandList& operands) {
  const auto* first = std::ranges::find_if(operands, &Operand::tensor);
  Shape shape = (*first)->tensor->shape();
  for (const Operand* operand : std::span(first + 1, operands.end())) {
    const Tensor* x = operand->tensor;
    if (x != nullptr && x->shape() != shape) shape = broadcast_shapes(op, shape, x->shape());
  }
  return shape;
}

MapOperand for_kernel(const Operand* x, const Shape& shape) {
  if (x == nullptr) return {};
  if (x->tensor == nullptr) return {.constant = {x->real, x->integer}};
  return launch::map_operand(*x->tensor, shape);
}

/// That of the first tensor that has the whole shape and repeats nothing, unless it is the usual.
std::optional<Shape> result_order(const OperandList& operands, const Shape& shape) {
  for (const Operand* operand : operands) {
    const Tensor* x = operand->tensor;
    if (x == nullptr || x->shape() != shape) continue;
    if (x->is_contiguous()) break;
    if (std::ranges::any_of(x->strides(), [](int64_t stride) { return stride <= 0; })) continue;
    const Shape order = memory_order(shape, x->strides());
    return std::ranges::is_sorted(order) ? std::nullopt : std::optional(order);
  }
  return std::nullopt;
}

}  // namespace

Map::Map(std::string_view op, Numbers numbers, const OperandList& operands)
    : device_(common_device(op, operands)),
      args_{common_shape(op, operands),
            DType::I64,
            {for_kernel(operands[0], args_.shape), for_kernel(operands[1], args_.shape),
             for_kernel(operands[2], args_.shape)},
            result_dtype(op, numbers, operands),
            {}},
      order_(result_order(operands, args_.shape)) {
  if (is_floating(args_.dtype)) {
    args_.computed_in = compute_dtype(args_.dtype);
  } else if (std::ranges::all_of(operands, is_flag)) {
    args_.computed_in = DType::Bool;
  }
}

Tensor Map::make_result(DType dtype) {
  const TensorOptions options{dtype, device_};
  Tensor result =
      order_ ? launch::empty_in_order(args_.shape, *order_, options) : empty(args_.shape, options);
  if (order_) {
    args_.shape = args_.shape.permuted(*order_);
    for (MapOperand& input : args_.inputs) input.strides = input.strides.permuted(*order_);
  }
  if (dtype == DType::Bool && is_narrow(args_.dtype)) {  // so that full(0.1) == 0.1
    visit_dtype(args_.dtype, [&]<class S>(S) {
      for (MapOperand& input : args_.inputs)
        input.constant.real = converted<double>(converted<S>(input.constant.real));
    });
  }
  args_.dtype = dtype;
  args_.output = {result.mutable_bytes()};
  return result;
}

}  // namespace weft
