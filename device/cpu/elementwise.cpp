#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/elementwise.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/map_tiles-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class T, class Member, class Formula, int... Operand>
void on_arrays(int64_t count, const T* const* inputs, T* output, bool accumulate) {
  const T* const arrays[] = {inputs[Operand]...};
  for_lanes<T>(count, [&](auto lanes) WEFT_INLINED {
    store_or_add(lanes, output, Member::template of<Formula>(lanes.load(arrays[Operand])...),
                 accumulate);
  });
}

template <class Member, class Op, int... Operand>
void map(Op op, const MapArgs& args) {
  const auto compute_in = [&]<class T>(T) {
    with_formula<T>(op, [&]<class Formula>(Formula) {
      map_tiles<sizeof...(Operand), T>(args, on_arrays<T, Member, Formula, Operand...>);
    });
  };
  if constexpr (std::is_same_v<Op, Comparison>) {
    if (args.computed_in == DType::Bool) return compute_in(std::uint8_t{});
  }
  with_number<Member>(args.computed_in, compute_in);
}

ElementwiseKernels table() { return WEFT_ELEMENTWISE_TABLE(map); }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(elementwise_kernels)
#endif
