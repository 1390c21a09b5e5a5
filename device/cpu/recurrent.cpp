#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/recurrent.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// Calls `body(Formula{}, row, lanes)` for all the units.
template <class T, class Body>
void for_each_unit(const CellStep& step, const Body& body) {
  constexpr int64_t cost_of_a_unit = 16;
  parallel_for(step.rows, cost_of_a_unit * step.width, [&](Range rows) {
    with_cell(step.cell, [&](auto formula) {
      for (int64_t row = rows.begin; row < rows.end; ++row)
        for_lanes<T>(step.width, [&](auto lanes) WEFT_INLINED { body(formula, row, lanes); });
    });
  });
}

template <class T>
void forward(const CellArgs& args) {
  for_each_unit<T>(args.step, [&](auto formula, int64_t row, auto lanes) WEFT_INLINED {
    step_forward<decltype(formula), T>(args, row, lanes);
  });
}

template <class T>
void backward(const CellBackwardArgs& args) {
  for_each_unit<T>(args.step, [&](auto formula, int64_t row, auto lanes) WEFT_INLINED {
    step_backward<decltype(formula), T>(args, row, lanes);
  });
}

RecurrentKernels table() { return {WEFT_KERNEL(forward), WEFT_KERNEL(backward)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(recurrent_kernels)
#endif
