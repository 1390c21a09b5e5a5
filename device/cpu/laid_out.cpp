#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/laid_out.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/panel_product-inl.h>

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using V = Vec<float>;
constexpr int64_t side = Panels::panel_rows;

/// The least and the largest element, in every lane; NaN unless all are finite.
HWY_INLINE std::pair<V, V> bounds_of(const float* x, int64_t count) {
  V low(x[0]), high(x[0]), zero;
  for_lanes<float>(count, [&](auto lanes) WEFT_INLINED {
    const V values = lanes.only(lanes.load(x), x[0]);
    low = smaller(low, values);
    high = larger(high, values);
    zero = zero + values * V(0);
  });
  if (!all<float>(zero == V(0))) return {V(NAN), V(NAN)};
  return {-max_of_lanes(-low), max_of_lanes(high)};
}

/// to[i] = (x[i] - low) / step, rounded. It may write a vector's worth past the end.
template <class Byte>
HWY_INLINE void round_to_bytes(const float* x, int64_t count, V low, V step, Byte* to) {
  constexpr hn::Rebind<Byte, V::Tag> bytes;
  const V factor = select(step > V(0), V(1) / step, V(0));
  for_lanes<float>(count, [&](auto lanes) WEFT_INLINED {
    const V scaled = lanes.only((lanes.load(x) - low) * factor, 0);
    hn::StoreU(hn::DemoteTo(bytes, hn::NearestInt(scaled.raw)), bytes, to + lanes.at);
  });
}

/// Fills in one row's scale and sum, and puts its integers at `to`.
void make_int8_row(const LayOutArgs& args, int64_t row, std::int8_t* to) {
  const Panels& panels = args.to;
  if (args.scales != nullptr) {
    std::copy_n(as<std::int8_t>(args.rows, row * panels.in), panels.in, to);
    panels.scales[row] = args.scales[row];
  } else {
    const float* x = as<float>(args.rows, row * panels.in);
    const auto [low, high] = bounds_of(x, panels.in);
    const V scale = larger(-low, high) / V(127);
    round_to_bytes(x, panels.in, V(0), scale, to);
    panels.scales[row] = first_lane(scale);
  }
  std::int32_t sum = 0;
  for (int64_t i = 0; i < panels.in; ++i) sum += to[i];
  panels.sums[row] = static_cast<float>(sum);
}

void lay_out(const LayOutArgs& args) {
  const Panels& to = args.to;
  const int64_t depth = to.depth();
  parallel_for(to.blocks() * Panels::block_rows / side, side * to.in, [&](Range panels) {
    const int64_t row_step = depth + V::lanes;
    const Scratch<std::int32_t> words(to.int8 ? side * row_step : 0);
    for (int64_t first = panels.begin * side; first < panels.end * side; first += side) {
      const int64_t rows = std::clamp<int64_t>(to.out - first, 0, side);
      if (rows < side) std::memset(as<float>(to.words, first * depth), 0, 4 * side * depth);
      if (!to.int8) {
        if (rows == 0) continue;
        transpose_matrix<float>(rows, depth, {as<float>(args.rows, first * depth), depth},
                                {as<float>(to.words, first * depth), side});
        continue;
      }
      std::fill_n(to.scales + first, side, 0.0F);
      std::fill_n(to.sums + first, side, 0.0F);
      for (int64_t i = 0; i < rows; ++i) {
        std::int32_t* row = words.data() + i * row_step;
        row[depth - 1] = 0;
        make_int8_row(args, first + i, reinterpret_cast<std::int8_t*>(row));
      }
      transpose_matrix<std::int32_t>(rows, depth, {words.data(), row_step},
                                     {as<std::int32_t>(to.words, first * depth), side});
    }
  });
}

void read_row(const Panels& weight, int64_t row, float* to) {
  const int64_t first_word = row / side * side * weight.depth() + row % side;
  if (!weight.int8) {
    const float* words = as<float>(weight.words, first_word);
    for (int64_t i = 0; i < weight.in; ++i) to[i] = words[i * side];
    return;
  }
  const std::int8_t* bytes = as<std::int8_t>(weight.words, 4 * first_word);
  const float scale = weight.scales[row];
  for (int64_t i = 0; i < weight.in; i += 4) {
    for (int64_t j = 0; j < 4 && i + j < weight.in; ++j)
      to[i + j] = scale * static_cast<float>(bytes[i * side + j]);
  }
}

void rows(const PanelRowsArgs& args) {
  parallel_for(args.count, 8 * args.weight.in, [&](Range range) {
    for (int64_t i = range.begin; i < range.end; ++i) {
      const int64_t id = args.ids != nullptr ? args.ids[i] : i;
      if (id < 0 || id >= args.weight.out)
        throw_fault({Fault::Kind::Index, "embedding", i, id, args.weight.out});
      read_row(args.weight, id, args.to + i * args.weight.in);
    }
  });
}

/// One thread's share of a product. It rounds its own rows of x, which are then in its cache.
template <class Arithmetic>
void multiply_part(const PanelProductArgs& args, Range rows, Range blocks) {
  if constexpr (std::is_same_v<Arithmetic, Reals<float>>) {
    for (int64_t block = blocks.begin; block < blocks.end; ++block)
      BlockProduct<Reals<float>>(args, args.x, nullptr, block).run(rows);
  } else {
    const int64_t in = args.weight.in;
    const int64_t depth = args.weight.depth();
    const Scratch<std::int32_t> words(rows.size() * (depth + 2) + V::lanes);
    auto* ranges = reinterpret_cast<ByteRange*>(words.data() + rows.size() * depth + V::lanes);
    for (int64_t i = 0; i < rows.size(); ++i) {
      const float* x = args.x + (rows.begin + i) * in;
      const auto [low, high] = bounds_of(x, in);
      const V step = (high - low) * V(1.0 / Arithmetic::most);
      round_to_bytes(x, in, low, step, reinterpret_cast<std::uint8_t*>(words.data() + i * depth));
      ranges[i] = {first_lane(low), first_lane(step)};
    }
    PanelProductArgs own = args;
    own.y += rows.begin * args.weight.out;
    for (int64_t block = blocks.begin; block < blocks.end; ++block)
      BlockProduct<Arithmetic>(own, words.data(), ranges, block).run({0, rows.size()});
  }
}

/// Into how many ranges the rows of x are split; the threads of each share out the weight. It is
/// the split in which a thread reads the least.
int64_t row_ranges(const PanelProductArgs& args, int64_t parts) {
  const auto reading = [&](int64_t ranges) {
    const int64_t sharers = parts / ranges;
    const int64_t blocks = ceil_div(args.weight.blocks(), sharers);
    // The weight is only read, so it is cheaper to fetch than rows that another thread has written.
    return 4 * ceil_div(args.count, ranges) * args.weight.in +
           blocks * Panels::block_rows * args.weight.depth();
  };
  int64_t best = 1;
  for (int64_t ranges = 2; ranges <= std::min(parts, args.count); ++ranges) {
    if (parts % ranges == 0 && reading(ranges) < reading(best)) best = ranges;
  }
  return best;
}

void multiply(const PanelProductArgs& args) {
  if (args.count == 0) return;
  // Fetching a word takes about as long as using it for six rows.
  const int64_t block_cost = (args.count + 6) * args.weight.depth() * Panels::block_rows / 14;
  const int64_t parts =
      parts_for(args.weight.blocks() * args.count, ceil_div(block_cost, args.count));
  const int64_t ranges = row_ranges(args, parts);
  const auto run = !args.weight.int8            ? multiply_part<Reals<float>>
                   : FusedBytes::is_available() ? multiply_part<FusedBytes>
                                                : multiply_part<Bytes>;
  for_each_part(parts, [&](int64_t part) {
    const int64_t sharers = parts / ranges;
    run(args, split(args.count, ranges, part / sharers),
        split(args.weight.blocks(), sharers, part % sharers));
  });
}

LaidOutKernels table() { return {lay_out, multiply, rows}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(laid_out_kernels)
#endif
