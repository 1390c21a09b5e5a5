#include <weft/device/cuda/strided.h>

namespace weft::cuda {
namespace {

// The members of a formula.
// clang-format off
struct Value { template <class F, class... T> static WEFT_DEVICE auto of(T... x) { return F::value(x...); } };
struct Gradient { template <class F, class... T> static WEFT_DEVICE auto of(T... x) { return F::gradient(x...); } };
struct Left { template <class F, class... T> static WEFT_DEVICE auto of(T... x) { return F::left(x...); } };
struct Right { template <class F, class... T> static WEFT_DEVICE auto of(T... x) { return F::right(x...); } };
// clang-format on

template <class S, int Arity>
struct Operands {
  StridedWalk<Arity, pack_size<S>> walk;
  const void* inputs[Arity];
  Output output;
};

/// One kernel serves every op: the choice is a branch that all threads take alike.
template <class S, class Member, class Op, int... Operand>
WEFT_GLOBAL void map_elements(Op op, const __grid_constant__ Operands<S, sizeof...(Operand)> all) {
  all.walk.visit([&](auto count, int64_t position, const auto& offsets) {
    constexpr int n = decltype(count)::value;
    using Values = Pack<Compute<S>, n>;
    const Values x[] = {
        read<S, n>(all.inputs[Operand], offsets[Operand], all.walk.step(Operand))...};
    Values y{};
    with_formula(op, [&](auto formula) {
      unrolled<n>([&](int i) { y[i] = Member::template of<decltype(formula)>(x[Operand][i]...); });
    });
    write<S>(all.output, position, y);
  });
}

template <class Member, class Op, int... Operand>
void map(Op op, const MapArgs& args) {
  with_floating(args.dtype, [&]<class S>(S) {
    const Operands<S, sizeof...(Operand)> all{{args.shape, {&args.inputs[Operand].strides...}},
                                              {args.inputs[Operand].data...},
                                              args.output};
    launch(map_elements<S, Member, Op, Operand...>, all.walk.grid(), op, all);
  });
}

}  // namespace

ElementwiseKernels elementwise_kernels() {
  return {map<Value, UnaryOp, 0>, map<Gradient, UnaryOp, 0, 1>, map<Value, BinaryOp, 0, 1>,
          map<Left, BinaryOp, 0, 1, 2>, map<Right, BinaryOp, 0, 1, 2>};
}

}  // namespace weft::cuda
