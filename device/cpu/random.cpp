#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/random.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// Numbers are made this many at a time. A power of two, so that no tile straddles 2^32 blocks.
constexpr int64_t tile = 256;

template <class T>
HWY_INLINE void draw_tile(const RandomBits random, int64_t index, T* HWY_RESTRICT uniform) {
  const int64_t first_block = index * (tile / 4);
  const std::uint32_t low = RandomBits::low(first_block);
  const std::uint32_t high = RandomBits::high(first_block);
  for (std::uint32_t i = 0; i < tile / 4; ++i, uniform += 4) {
    const threefry4x32_ctr_t bits = random.block(low + i, high);
    for (int word = 0; word < 4; ++word) uniform[word] = unit_interval<T>(bits.v[word]);
  }
}

/// Calls `body(first, length, uniform)` with the uniform numbers of each tile of `count` elements.
template <class T, class Body>
void for_each_tile(int64_t count, RandomStream stream, const Body& body) {
  parallel_for(ceil_div(count, tile), 4 * tile, [&](Range tiles) {
    const RandomBits random(stream.position, stream.op);
    HWY_ALIGN T uniform[tile];
    for (int64_t index = tiles.begin; index < tiles.end; ++index) {
      draw_tile(random, index, uniform);
      body(index * tile, std::min(tile, count - index * tile), uniform);
    }
  });
}

template <class T>
void uniform(const DrawArgs& args) {
  for_each_tile<T>(args.count, args.stream, [&](int64_t first, int64_t length, const T* drawn) {
    std::copy_n(drawn, length, as<T>(args.values, first));
  });
}

template <class T>
void normal(const DrawArgs& args) {
  for_each_tile<T>(args.count, args.stream, [&](int64_t first, int64_t length, T* drawn) {
    for (int64_t i = 0; i < length; i += 2 * Vec<T>::lanes) {
      Vec<T> even;
      Vec<T> odd;
      hn::LoadInterleaved2(hn::ScalableTag<T>(), drawn + i, even.raw, odd.raw);
      make_normal(even, odd);
      hn::StoreInterleaved2(even.raw, odd.raw, hn::ScalableTag<T>(), drawn + i);
    }
    std::copy_n(drawn, length, as<T>(args.values, first));
  });
}

template <class T, class S>
void dropout(const DropoutArgs& args) {
  using V = Vec<T>;
  const double kept_scale = 1 / (1 - args.probability);
  for_each_tile<T>(args.count, args.stream, [&](int64_t first, int64_t length, const T* drawn) {
    const S* x = as<S>(args.x, first);
    const S* residual = args.residual != nullptr ? as<S>(args.residual, first) : nullptr;
    S* y = as<S>(args.y, first);
    const V probability(args.probability);
    const V scale(kept_scale);
    for_lanes<T>(length, [&](auto lanes) WEFT_INLINED {
      const V kept = dropped_out(lanes.load(x), lanes.load(drawn), probability, scale);
      lanes.store(y, residual != nullptr ? lanes.load(residual) + kept : kept);
    });
  });
}

RandomKernels table() {
  return {WEFT_KERNEL(uniform), WEFT_KERNEL(normal), WEFT_STORED_KERNEL(dropout)};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(random_kernels)
#endif
