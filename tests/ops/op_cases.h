#pragma once

#include <weft/core/tensor.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "ops/reference.h"

using weft::Tensors;
using Arrays = std::vector<reference::Array>;

/// An op on random inputs of given shapes, beside its reference.
struct OpCase {
  std::string name;
  std::vector<reference::Index> shapes;
  std::function<weft::Tensor(const Tensors&)> op;
  std::function<reference::Array(const Arrays&)> expected;
  /// Inputs are from 0.2 to 2 in size, and of either sign unless this is set.
  bool positive = false;
  /// The huge special value. Smaller for ops that square it.
  double huge = 1e30;
  /// How many of the inputs, from the first, are tried with special values.
  std::size_t special_inputs = SIZE_MAX;
  /// For an op with no gradient: its result's dtype.
  std::optional<weft::DType> discrete{};
};

const std::vector<OpCase>& op_cases();

void add_elementwise_cases(std::vector<OpCase>& cases);
void add_layout_cases(std::vector<OpCase>& cases);
void add_reduction_cases(std::vector<OpCase>& cases);
void add_layer_cases(std::vector<OpCase>& cases);
void add_softmax_cases(std::vector<OpCase>& cases);
