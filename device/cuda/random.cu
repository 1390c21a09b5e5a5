#include <weft/device/cuda/kernel.h>

namespace weft::cuda {
namespace {

constexpr int per_block = 4;  // the words in one of the generator's blocks

template <class T>
WEFT_DEVICE Pack<T, per_block> own_numbers(RandomStream stream) {
  const int64_t block = thread_index();
  const threefry4x32_ctr_t bits =
      RandomBits(stream.position, stream.op).block(RandomBits::low(block), RandomBits::high(block));
  return pack_of<T, per_block>([&](int word) { return unit_interval<T>(bits.v[word]); });
}

template <class T>
WEFT_GLOBAL void draw_numbers(DrawArgs args, bool normal) {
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

template <class S, class T = Compute<S>>
WEFT_GLOBAL void drop_elements(DropoutArgs args, T probability, T kept_scale) {
  Pack<T, per_block> uniform = own_numbers<T>(args.stream);
  whole_or_singly<per_block>(thread_index() * per_block, args.count, [&](auto count, int64_t at) {
    constexpr int n = decltype(count)::value;
    const Pack<T, n> x = read<S, n>(args.x, at);
    const Pack<T, n> residual =
        args.residual != nullptr ? read<S, n>(args.residual, at) : Pack<T, n>{};
    write<S>({args.y}, at, pack_of<T, n>([&](int i) {
               return residual[i] + dropped_out(x[i], uniform[i], probability, kept_scale);
             }));
    // Brings the next number to the front, for elements that come singly.
    unrolled<per_block - 1>([&](int i) { uniform[i] = uniform[i + 1]; });
  });
}

template <class S>
void dropout(const DropoutArgs& args) {
  using T = Compute<S>;
  launch(drop_elements<S>, thread_each(ceil_div(args.count, per_block)), args,
         static_cast<T>(args.probability), static_cast<T>(1 / (1 - args.probability)));
}

}  // namespace

RandomKernels random_kernels() { return {draw<false>, draw<true>, WEFT_BY_STORAGE(dropout)}; }

}  // namespace weft::cuda
