// Inputs for the table of op cases.
#pragma once

#include <random>

#include "ops/op_cases.h"
#include "support/testing.h"

enum class Layout : std::uint8_t { Packed, Transposed, Padded, Spaced };
inline constexpr Layout layouts[] = {Layout::Packed, Layout::Transposed, Layout::Padded,
                                     Layout::Spaced};

/// Values that f32 holds exactly, away from the kinks and poles at 0.
reference::Array random_array(const reference::Index& shape, bool positive, std::mt19937& random);
Arrays random_inputs(const OpCase& test, std::mt19937& random);

/// The gaps between the elements hold NaN, so that reading one shows.
Tensor as_tensor(const reference::Array& array, DType dtype, Layout layout);
Tensors as_leaves(const Arrays& arrays, DType dtype, Layout layout = Layout::Packed);

bool is_small(const Arrays& inputs);
/// For f32 and f64. Long sums gather more rounding error.
double tolerance(DType dtype, const Arrays& inputs);

template <class Check>
void for_each_case(const Check& check) {
  const Threads threads(3);  // an odd number, and so uneven shares
  for (const OpCase& test : op_cases()) {
    std::string label = test.name;
    for (const auto& shape : test.shapes) label.append(" ").append(to_string(Shape(shape)));
    INFO(label);
    std::mt19937 random(1);
    check(test, random_inputs(test, random), random);
  }
}
