// What files and flags call the activations. The names are those of transformers.
#pragma once

#include <weft/ops/matmul.h>

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

namespace weft {

/// An activation is written under the first of its names.
inline constexpr std::pair<std::string_view, Activation> activation_names[] = {
    {"gelu_new", Activation::GeluTanh},  {"gelu_pytorch_tanh", Activation::GeluTanh},
    {"gelu_fast", Activation::GeluTanh}, {"gelu", Activation::Gelu},
    {"relu", Activation::Relu},          {"silu", Activation::Silu},
    {"swish", Activation::Silu},         {"tanh", Activation::Tanh},
    {"linear", Activation::None},
};

inline std::string_view name_of(Activation activation) {
  return std::ranges::find(activation_names, activation, [](auto known) { return known.second; })
      ->first;
}

inline std::optional<Activation> activation_named(std::string_view name) {
  for (const auto& [known, activation] : activation_names) {
    if (known == name) return activation;
  }
  return std::nullopt;
}

}  // namespace weft
