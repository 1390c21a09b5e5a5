#include <weft/ops/map.h>

#include <algorithm>

namespace weft {
namespace {

/// A floating tensor's dtype wins over integers, bools and numbers.
DType result_dtype(std::string_view op, Numbers numbers, std::initializer_list<Operand> operands) {
  std::optional<DType> floating;
  std::optional<DType> integer;
  bool is_real = numbers == Numbers::Real;
  for (const Operand& operand : operands) {
    if (operand.tensor == nullptr) {
      is_real = is_real || !operand.is_integer;
    } else if (const DType dtype = operand.tensor->dtype(); is_floating(dtype)) {
      WEFT_CHECK(dtype == floating.value_or(dtype),
                 "{}: the inputs are {} and {}; convert one with to()", op, *floating, dtype);
      floating = dtype;
    } else if (is_integer(dtype)) {
      integer = std::max(dtype, integer.value_or(dtype));
    }
  }
  return floating.value_or(is_real ? DType::F32 : integer.value_or(DType::I64));
}

bool is_flag(const Operand& x) {
  return x.tensor != nullptr ? x.tensor->dtype() == DType::Bool : x.real == 0 || x.real == 1;
}

}  // namespace

Map::Map(std::string_view op, Numbers numbers, std::initializer_list<Operand> operands) {
  const Tensor* first = nullptr;
  for (const Operand& operand : operands) {
    const Tensor* x = operand.tensor;
    if (x == nullptr) continue;
    WEFT_CHECK(x->defined(), "{}: an input is not defined", op);
    if (first == nullptr) args_.shape = (first = x)->shape();
    check_same_device(op, *first, *x);
    if (x->shape() != args_.shape) args_.shape = broadcast_shapes(op, args_.shape, x->shape());
  }
  WEFT_CHECK(first != nullptr, "{}: one of the inputs must be a tensor", op);
  device_ = first->device();
  args_.dtype = result_dtype(op, numbers, operands);
  args_.computed_in = is_floating(args_.dtype)                 ? compute_dtype(args_.dtype)
                      : std::ranges::all_of(operands, is_flag) ? DType::Bool
                                                               : DType::I64;

  bool has_layout = false;
  for (const Operand& operand : operands) {
    const Tensor* x = operand.tensor;
    args_.inputs[count_++] = x != nullptr ? launch::map_operand(*x, args_.shape)
                                          : MapOperand{.constant = {operand.real, operand.integer}};
    if (has_layout || x == nullptr || x->shape() != args_.shape) continue;
    if (x->is_contiguous()) {
      has_layout = true;
    } else if (std::ranges::all_of(x->strides(), [](int64_t stride) { return stride > 0; })) {
      has_layout = true;
      const Shape order = memory_order(x->shape(), x->strides());
      if (!std::ranges::is_sorted(order)) order_ = order;
    }
  }
}

Tensor Map::make_result(DType dtype) {
  const TensorOptions options{dtype, device_};
  Tensor result =
      order_ ? launch::empty_in_order(args_.shape, *order_, options) : empty(args_.shape, options);
  if (order_) {
    args_.shape = args_.shape.permuted(*order_);
    for (int i = 0; i < count_; ++i)
      args_.inputs[i].strides = args_.inputs[i].strides.permuted(*order_);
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
