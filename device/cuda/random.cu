#include <weft/device/cuda/kernel.h>

namespace weft::cuda {
namespace {

constexpr int per_block = 4;  // the words in one of the generator's blocks

/// The thread's N, a multiple of `per_block`.
template <class T, int N = per_block>
WEFT_DEVICE Pack<T, N> own_numbers(RandomStream stream) {
  const RandomBits generator(stream.position, stream.op);
  Pack<T, N> numbers;
  unrolled<N / per_block>([&](int i) {
    const int64_t block = thread_index() * (N / per_block) + i;
    const threefry4x32_ctr_t bits =
        generator.block(RandomBits::low(block), RandomBits::high(block));
    unrolled<per_block>(
        [&](int word) { numbers[i * per_block + word] = unit_interval<T>(bits.v[word]); });
  });
  return numbers;
}

template <class T>
WEFT_GLOBAL void draw_numbers(DrawArgs args, bool normal) {
  await_earlier_kernels();
  Pack<T, per_block> numbers = own_numbers<T>(args.stream);
  if (normal)
    unrolled<per_block / 2>([&](int i) { make_normal(numbers[2 * i], numbers[2 * i + 1]); });
  const int64_t first = thread_index() * per_block;
  unrolled<per_block>([&](int i) {
    if (first + i < args.count) static_cast<T*>(args.values)[first + i] = numbers[i];
  });
}

template <bool Normal>
void draw(const DrawArgs& args) {
  launch(args.dtype == DType::F64 ? draw_numbers<double> : draw_numbers<float>,
         thread_each(ceil_div(args.count, per_block)), args, Normal);
}

template <class S>
constexpr int dropped_together = std::max(per_block, pack_size<S>);

template <class S, class T = Compute<S>>
WEFT_GLOBAL void drop_elements(DropoutArgs args, T probability, T kept_scale) {
  await_earlier_kernels();
  constexpr int N = dropped_together<S>;
  whole_or_singly<N>(thread_index() * N, args.count, [&](auto count, int64_t at) {
    constexpr int n = decltype(count)::value;
    const Pack<S, n> stored = load<n>(static_cast<const S*>(args.x) + at);
    const Pack<S, n> stored_residual = args.residual != nullptr
                                           ? load<n>(static_cast<const S*>(args.residual) + at)
                                           : Pack<S, n>{};
    Pack<T, N> uniform = own_numbers<T, N>(args.stream);  // while the loads are under way
    if constexpr (n == 1)
      unrolled<N>([&](int i) { uniform[0] = i == at % N ? uniform[i] : uniform[0]; });
    const Pack<T, n> x = as<T>(stored);
    const Pack<T, n> residual = as<T>(stored_residual);
    write<S>({args.y}, at, pack_of<T, n>([&](int i) {
               return residual[i] + dropped_out(x[i], uniform[i], probability, kept_scale);
             }));
  });
}

template <class S>
void dropout(const DropoutArgs& args) {
  using T = Compute<S>;
  launch(drop_elements<S>, thread_each(ceil_div(args.count, dropped_together<S>)), args,
         static_cast<T>(args.probability), static_cast<T>(1 / (1 - args.probability)));
}

}  // namespace

RandomKernels random_kernels() { return {draw<false>, draw<true>, WEFT_BY_STORAGE(dropout)}; }

}  // namespace weft::cuda
