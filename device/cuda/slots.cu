#include <weft/device/cuda/kernel.h>

namespace weft::cuda {
namespace {

/// A warp for each head of each row. Its lanes share out the keys to score them, and then the
/// depth to add up the values.
template <class S>
WEFT_GLOBAL void attend_to_slots(SlotAttentionArgs args, Compute<S>* all_shares) {
  await_earlier_kernels();
  using T = Compute<S>;
  const int64_t own = int64_t{blockIdx.x} * args.depth;
  const int64_t* places = args.places + blockIdx.x / args.heads * args.keys;
  T* shares = all_shares + blockIdx.x * args.keys;
  const auto start_of = [&](int64_t key) {
    return (places[key] * args.heads + blockIdx.x % args.heads) * args.depth;
  };

  T largest = -infinity;
  int64_t seen = 0;
  for (int64_t key = threadIdx.x; key < args.keys && places[key] >= 0; key += warp_size) {
    T dot = 0;
    for (int64_t first = 0; first < args.depth; first += pack_size<S>) {
      whole_or_singly<pack_size<S>>(first, args.depth, [&](auto count, int64_t at) {
        constexpr int n = decltype(count)::value;
        const auto query = read<S, n>(args.q, own + at);
        const auto other = read<S, n>(args.k, start_of(key) + at);
        unrolled<n>([&](int i) { dot += query[i] * other[i]; });
      });
    }
    shares[key] = dot * static_cast<T>(args.scale);
    largest = std::fmax(largest, shares[key]);
    seen = key + 1;
  }
  seen = across_lanes(warp_size, seen, [](int64_t a, int64_t b) { return a > b ? a : b; });
  const T shift =
      softmax_shift(across_lanes(warp_size, largest, [](T a, T b) { return std::fmax(a, b); }));
  T total = 0;
  for (int64_t key = threadIdx.x; key < seen; key += warp_size)
    total += shares[key] = exp_nonpositive(shares[key] - shift);
  const T factor = softmax_scale(across_lanes(warp_size, total, [](T a, T b) { return a + b; }));
  __syncthreads();

  for (int64_t at = threadIdx.x; at < args.depth; at += warp_size) {
    T sum = 0;
#pragma unroll 8
    for (int64_t key = 0; key < seen; ++key)
      sum += shares[key] * read_one<S>(args.v, start_of(key) + at);
    write_one<S>({args.y}, own + at, sum * factor);
  }
}

template <class S>
void attend(const SlotAttentionArgs& args) {
  const Scratch<Compute<S>> shares(args.rows * args.heads * args.keys);
  launch(attend_to_slots<S>, {args.rows * args.heads, dim3(warp_size)}, args, shares.data());
}

template <class S>
WEFT_GLOBAL void copy_to_slots(FillSlotsArgs args) {
  await_earlier_kernels();
  const int64_t row = thread_index() / args.width;
  if (row >= args.rows) return;
  static_cast<S*>(args.to)[args.places[row] * args.width + thread_index() % args.width] =
      static_cast<const S*>(args.from)[thread_index()];
}

template <class S>
void fill(const FillSlotsArgs& args) {
  launch(copy_to_slots<S>, thread_each(args.rows * args.width), args);
}

}  // namespace

SlotKernels slots_kernels() { return {WEFT_BY_STORAGE(attend), WEFT_BY_STORAGE(fill)}; }

}  // namespace weft::cuda
