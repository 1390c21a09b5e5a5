#include <weft/device/cuda/cublaslt.h>
#include <weft/device/cuda/kernel.h>

#include <list>
#include <utility>

namespace weft::cuda {
namespace {

/// The bias and the activation, where they are not cuBLASLt's epilogue.
template <class S>
WEFT_GLOBAL void finish_product(MatmulArgs args, void* product) {
  await_earlier_kernels();
  using T = Compute<S>;
  constexpr int N = pack_size<S>;
  whole_or_singly<N>(thread_index() * N, args.batch * args.m * args.n, [&](auto count, int64_t at) {
    constexpr int n = decltype(count)::value;
    Pack<T, n> z = read<S, n>(product, at);
    if (args.bias != nullptr) {
      unrolled<n>([&](int i) { z[i] += read_one<S>(args.bias, (at + i) % args.n); });
      if (args.before_activation != nullptr) write<S>({args.before_activation}, at, z);
    }
    if (args.activation) {
      with_formula<T, Activations>(*args.activation, [&](auto formula) {
        unrolled<n>([&](int i) { z[i] = decltype(formula)::value(z[i]); });
      });
    }
    write<S>({args.c.data}, at, z);
  });
}

/// cuBLASLt's fast 16-bit kernels need every row to start on 16 bytes. In a large product, a matrix
/// with rows such as a vocabulary of 50,257 is worth a copy in which they do.
bool multiply_aligned(MatmulArgs args) {
  constexpr int64_t unit = 8;
  constexpr int64_t least_side = 128;
  const bool pays = is_narrow(args.dtype) && std::min({args.m, args.n, args.k}) >= least_side;
  const auto copy = layout_kernels().copy;
  std::list<Scratch<std::byte>> copies;
  const auto padded = [&](DType dtype, int64_t rows, int64_t columns) {
    const int64_t leading = round_up(columns, unit);
    return StridedOutput{copies.emplace_back(args.batch * rows * leading * size_of(dtype)).data(),
                         {rows * leading, leading, 1}};
  };
  const auto align = [&](MatrixInput& matrix, int64_t rows, int64_t columns) {
    if (!pays || matrix.leading % unit == 0) return;
    if (matrix.transposed) std::swap(rows, columns);
    const StridedOutput to = padded(args.dtype, rows, columns);
    copy({{args.batch, rows, columns},
          args.dtype,
          args.dtype,
          {matrix.data, {matrix.batch_stride, matrix.leading, 1}},
          to});
    matrix = {to.data, to.strides[1], matrix.transposed, to.strides[0]};
  };
  align(args.a, args.m, args.k);
  align(args.b, args.k, args.n);
  if (!pays || args.n % unit == 0 || args.c.accumulate) return cublaslt_matmul(args, args.n);

  const DType dtype = args.result_dtype();
  const Shape shape{args.batch, args.m, args.n};
  const StridedOutput wide = padded(dtype, args.m, args.n);
  void* result = std::exchange(args.c.data, wide.data);
  if (!cublaslt_matmul(args, wide.strides[1])) return false;
  copy({shape, dtype, dtype, {wide.data, wide.strides}, {result, packed_strides(shape)}});
  return true;
}

template <class S>
void matmul(const MatmulArgs& args) {
  const int64_t count = args.batch * args.m * args.n;
  if (count == 0) return;
  // Only ReLU is an epilogue: cuBLASLt's GELU is the tanh approximation, and ours is exact.
  MatmulArgs fused = args;
  MatmulArgs rest = args;
  if (args.before_activation != nullptr) fused.c.data = args.before_activation;
  rest.bias = nullptr;
  const bool fuses_activation =
      args.activation == UnaryOp::Relu && args.before_activation == nullptr;
  (fuses_activation ? rest : fused).activation.reset();

  if (args.k == 0 || !multiply_aligned(fused)) {
    rest = args;
    fused.bias = nullptr;
    fused.activation.reset();
    if (args.k > 0 && !multiply_aligned(fused))
      throw Error("matmul: cuBLASLt has no kernel for " + std::string(to_string(args.dtype)) +
                  " on this GPU");
    if (args.k == 0 && !args.c.accumulate)
      layout_kernels().fill({{count}, args.result_dtype(), 0, {fused.c.data, {1}}});
  }
  if (rest.bias != nullptr || rest.activation)
    launch(finish_product<S>, thread_each(ceil_div(count, pack_size<S>)), rest, fused.c.data);
}

}  // namespace

MatmulKernels matmul_kernels() { return {WEFT_BY_STORAGE(matmul)}; }

}  // namespace weft::cuda
