#include <weft/device/cuda/cublaslt.h>
#include <weft/device/cuda/kernel.h>

namespace weft::cuda {
namespace {

/// The bias and the activation, where they are not cuBLASLt's epilogue.
template <class S>
WEFT_GLOBAL void finish_product(MatmulArgs args) {
  using T = Compute<S>;
  whole_or_singly<pack_size<S>>(
      thread_index() * pack_size<S>, args.batch * args.m * args.n, [&](auto count, int64_t at) {
        constexpr int n = decltype(count)::value;
        Pack<T, n> z = read<S, n>(args.c.data, at);
        if (args.bias != nullptr)
          unrolled<n>([&](int i) { z[i] += read_one<S>(args.bias, (at + i) % args.n); });
        if (args.before_activation != nullptr) write<S>({args.before_activation}, at, z);
        if (args.activation) {
          with_formula(*args.activation, [&](auto formula) {
            unrolled<n>([&](int i) { z[i] = decltype(formula)::value(z[i]); });
          });
        }
        write<S>({args.c.data}, at, z);
      });
}

template <class S>
void matmul(const MatmulArgs& args) {
  const int64_t count = args.batch * args.m * args.n;
  if (count == 0) return;
  // Only ReLU is an epilogue: cuBLASLt's GELU is the tanh approximation, and ours is exact.
  MatmulArgs fused = args;
  MatmulArgs rest = args;
  fused.before_activation = nullptr;
  rest.bias = nullptr;
  const bool fuses_activation =
      args.activation == UnaryOp::Relu && args.before_activation == nullptr;
  (fuses_activation ? rest : fused).activation.reset();

  if (args.k == 0 || !cublaslt_matmul(fused)) {
    rest = args;
    fused.bias = nullptr;
    fused.activation.reset();
    if (args.k > 0 && !cublaslt_matmul(fused))
      throw Error("matmul: cuBLASLt has no kernel for " + std::string(to_string(args.dtype)) +
                  " on this GPU");
    if (args.k == 0 && !args.c.accumulate)
      layout_kernels().fill({{count}, args.result_dtype(), 0, {args.c.data, {1}}});
  }
  if (rest.bias != nullptr || rest.activation)
    launch(finish_product<S>, thread_each(ceil_div(count, pack_size<S>)), rest);
}

}  // namespace

MatmulKernels matmul_kernels() { return {WEFT_BY_STORAGE(matmul)}; }

}  // namespace weft::cuda
