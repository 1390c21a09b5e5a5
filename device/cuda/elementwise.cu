#include <weft/device/cuda/strided.h>

namespace weft::cuda {
namespace {

/// The elements of a thread: 16 bytes of the narrowest floating dtype that is computed as T.
template <class T>
constexpr int per_thread = sizeof(T) == 4 ? 8 : 2;

template <class T>
struct Source {
  const void* data;
  DType dtype;
  T constant;

  template <int N>
  WEFT_DEVICE Pack<T, N> read(int64_t offset, int64_t step) const {
    if (data == nullptr) return pack_of<T, N>([&](int) { return constant; });
    return with_any_storage<T>(dtype, [&](auto stored) {
      return as<T>(load<N>(static_cast<const decltype(stored)*>(data) + offset, step));
    });
  }
};

template <class T, int Arity>
struct Operands {
  StridedWalk<Arity, per_thread<T>> walk;
  Source<T> inputs[Arity];
  DType dtype;
  Output output;
};

/// One kernel serves every op and dtype: each choice is a branch that all threads take alike.
template <class T, class Member, class Op, int... Operand>
WEFT_GLOBAL void map_elements(Op op, const __grid_constant__ Operands<T, sizeof...(Operand)> all) {
  await_earlier_kernels();
  all.walk.visit([&](auto count, int64_t position, const auto& offsets) {
    constexpr int n = decltype(count)::value;
    const Pack<T, n> x[] = {
        all.inputs[Operand].template read<n>(offsets[Operand], all.walk.step(Operand))...};
    Pack<T, n> y{};
    with_formula<T>(op, [&](auto formula) {
      unrolled<n>([&](int i) { y[i] = Member::template of<decltype(formula)>(x[Operand][i]...); });
    });
    if (all.output.accumulate) {
      const Pack<T, n> before =
          Source<T>{all.output.data, all.dtype, 0}.template read<n>(position, 1);
      unrolled<n>([&](int i) { y[i] += before[i]; });
    }
    with_any_storage<T>(all.dtype, [&](auto stored) {
      store(static_cast<decltype(stored)*>(all.output.data) + position, y);
    });
  });
}

template <class Member, class Op, int... Operand>
void map(Op op, const MapArgs& args) {
  with_number<Member>(args.computed_in, [&]<class T>(T) {
    const MapOperand* in = args.inputs;
    const Operands<T, sizeof...(Operand)> all{
        {args.shape, {&in[Operand].strides...}},
        {{in[Operand].data, in[Operand].dtype, in[Operand].constant.template as<T>()}...},
        args.dtype,
        args.output};
    launch(map_elements<T, Member, Op, Operand...>, all.walk.grid(), op, all);
  });
}

}  // namespace

ElementwiseKernels elementwise_kernels() { return WEFT_ELEMENTWISE_TABLE(map); }

}  // namespace weft::cuda
