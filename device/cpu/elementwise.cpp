#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>
#include <weft/device/cpu/strided_loop.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class T, class Function, std::size_t... Operand>
void map_operands(const MapArgs& args, Function function, std::index_sequence<Operand...>) {
  using Loop = StridedLoop<sizeof...(Operand)>;
  Loop(args.shape, {&args.inputs[Operand].strides...}).for_each_run([&](const Loop::Run& run) {
    const T* inputs[] = {as<T>(args.inputs[Operand].data, run.offsets[Operand])...};
    const auto steps = run.steps;
    T* output = as<T>(args.output.data, run.position);
    const bool accumulate = args.output.accumulate;
    for_lanes<T>(run.length, [&](auto lanes) WEFT_INLINED {
      const Vec<T> value = function(load_strided(lanes, inputs[Operand], steps[Operand])...);
      store_or_add(lanes, output, value, accumulate);
    });
  });
}

template <int Arity, class Function>
void map(const MapArgs& args, Function function) {
  constexpr auto operands = std::make_index_sequence<Arity>();
  if (args.dtype == DType::F64) return map_operands<double>(args, function, operands);
  const auto in_floats = [&](const MapArgs& wide) {
    map_operands<float>(wide, function, operands);
  };
  is_narrow(args.dtype) ? in_f32(args, in_floats) : in_floats(args);
}

/// The kernel that maps one member of an op's formula over `arity` inputs.
#define WEFT_MAP_KERNEL(member, arity)                                                \
  [](auto op, const MapArgs& args) {                                                  \
    with_formula(op, [&]<class Formula>(Formula) {                                    \
      map<arity>(args, [](auto... x) WEFT_INLINED { return Formula::member(x...); }); \
    });                                                                               \
  }

ElementwiseKernels table() {
  return {WEFT_MAP_KERNEL(value, 1), WEFT_MAP_KERNEL(gradient, 2), WEFT_MAP_KERNEL(value, 2),
          WEFT_MAP_KERNEL(left, 3), WEFT_MAP_KERNEL(right, 3)};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(elementwise_kernels)
#endif
