#include <weft/device/cuda/kernel.h>

namespace weft::cuda {
namespace {

template <class T>
struct OneUnit {
  int64_t at;

  WEFT_DEVICE T load(const T* array) const { return array[at]; }
  WEFT_DEVICE void store(T* array, T value) const { array[at] = value; }
};

template <class T, class Args>
WEFT_GLOBAL void step_units(const __grid_constant__ Args args) {
  await_earlier_kernels();
  const int64_t row = thread_index() / args.step.width;
  if (row >= args.step.rows) return;
  const OneUnit<T> unit{thread_index() % args.step.width};
  with_cell(args.step.cell, [&](auto formula) {
    if constexpr (std::is_same_v<Args, CellArgs>) {
      step_forward<decltype(formula), T>(args, row, unit);
    } else {
      step_backward<decltype(formula), T>(args, row, unit);
    }
  });
}

template <class Args>
void take_step(const Args& args) {
  launch(args.dtype == DType::F64 ? step_units<double, Args> : step_units<float, Args>,
         thread_each(args.step.rows * args.step.width), args);
}

}  // namespace

RecurrentKernels recurrent_kernels() { return {take_step<CellArgs>, take_step<CellBackwardArgs>}; }

}  // namespace weft::cuda
