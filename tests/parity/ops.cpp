#include "bridge.h"

namespace bridge {
namespace {

template <class T>
T as(const Argument& argument) {
  const auto& [tensor, value] = argument;
  if constexpr (std::is_same_v<T, Tensor>) {
    return tensor;
  } else if constexpr (std::is_same_v<T, Operand>) {
    if (tensor.defined()) return tensor;
    return value.is_number_integer() ? Operand(value.get<int64_t>()) : Operand(value.get<double>());
  } else if constexpr (std::is_same_v<T, Axes>) {
    return value.is_array() ? Axes(value.get<std::vector<int>>()) : Axes(value.get<int>());
  } else if constexpr (std::is_same_v<T, double>) {
    return value.is_string() ? std::stod(value.get<std::string>()) : value.get<double>();
  } else {
    return value.get<T>();
  }
}

Tensors listed(const Tensor& x) { return {x}; }
Tensors listed(const Tensors& tensors) { return tensors; }
Tensors listed(const Ranked& ranked) { return {ranked.values, ranked.indices}; }

/// Every argument must be given, as a pointer knows no defaults.
template <class Result, class... Parameters>
Function adapted(Result (*op)(Parameters...)) {
  return [op](const Arguments& arguments) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return listed(op(as<std::remove_cvref_t<Parameters>>(arguments.at(I))...));
    }(std::index_sequence_for<Parameters...>{});
  };
}

Tensor variance_of(const Tensor& x, const Axes& axes, double correction) {
  return variance(x, axes, {correction});
}

Tensor norm_of(const Tensor& x, double p, const Axes& axes) { return norm(x, {p, axes}); }

Tensor identity(const Tensor& x) { return x; }

Tensors fill_with(const Tensor& x, double value) {
  fill(x, value);
  return {};
}

/// A strided view of memory that Weft owns, and its address.
Tensors own_view(const Tensor& x) {
  const Tensor view = transpose(slice(clone(x), 1, 1, 3));
  return {view, from_values<int64_t>({reinterpret_cast<std::intptr_t>(view.bytes())}, {})};
}

Tensors write_npy(const std::string& path, const Tensor& x) {
  save_npy(path, x);
  return {};
}

Tensor read_npy(const std::string& path) { return load_npy(path); }

Tensors write_safetensors(const std::string& path, const Tensor& x) {
  save_safetensors(path, {{"x", x}});
  return {};
}

Tensor read_safetensors(const std::string& path) { return load_safetensors(path).at("x"); }

}  // namespace

Function op_named(const std::string& name) {
#define OP(function, ...) {#function, adapted(weft::function)},
#define LOCAL(function) {#function, adapted(function)},
  // clang-format off
  static const std::map<std::string, Function> ops{
      WEFT_UNARY_OPS(OP) WEFT_BINARY_OPS(OP) WEFT_COMPARISONS(OP) OP(where,) OP(clamp,)
      OP(leaky_relu,) OP(hardtanh,) OP(masked_fill,) OP(tril,) OP(triu,) OP(pad,) OP(clone,)
      OP(sum,) OP(mean,) OP(max,) OP(min,) OP(cumsum,) OP(argmax,) OP(argmin,) OP(topk,) OP(sort,)
      OP(gather,) OP(scatter_add,) OP(index_select,) OP(flip,) OP(unfold,)
      {"var", adapted(variance_of)}, {"norm", adapted(norm_of)},
      LOCAL(identity) LOCAL(fill_with) LOCAL(own_view)
      LOCAL(write_npy) LOCAL(read_npy) LOCAL(write_safetensors) LOCAL(read_safetensors)};
  // clang-format on
#undef OP
#undef LOCAL
  return ops.at(name);
}

}  // namespace bridge
