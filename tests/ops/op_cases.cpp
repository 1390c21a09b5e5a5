// The table of op cases, whose rows are in cases/. op_table_test.cpp runs each in every dtype and
// layout, and the autograd and cuda suites on the meta device, in pulses and on a GPU.
#include "ops/op_cases.h"

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> all = [] {
    std::vector<OpCase> cases;
    add_elementwise_cases(cases);
    add_layout_cases(cases);
    add_reduction_cases(cases);
    add_layer_cases(cases);
    add_softmax_cases(cases);
    return cases;
  }();
  return all;
}
