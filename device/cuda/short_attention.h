// Attention on sentences, in 16 bits. A block holds one whole head in shared memory and multiplies
// on the tensor cores, so each direction is one launch that moves every element once. Kernels that
// are built round tiles of 128 positions spend most of their time on such heads in padding.
#pragma once

#include <mma.h>
#include <weft/device/cuda/attention_tiles.h>

namespace weft::cuda {

/// The side of a tensor core's product.
constexpr int side = 16;

/// A head's sizes, padded with zeros to whole fragments.
struct ShortPlan {
  static constexpr int most_positions = 64;
  /// After each row, so that rows start in different banks.
  static constexpr int skew_bytes = 16;

  int queries, keys, depth, value_depth;

  explicit ShortPlan(const AttentionProblem& p)
      : queries(padded(p.queries)),
        keys(power_of_two(p.keys, side, most_positions)),
        depth(padded(p.depth)),
        value_depth(padded(p.value_depth)) {}

  static bool fits(const AttentionProblem& p) {
    constexpr int deepest = 256;
    return std::max(p.queries, p.keys) <= most_positions &&
           std::min({p.heads, p.queries, p.keys, p.depth, p.value_depth}) > 0 &&
           std::max(p.depth, p.value_depth) <= deepest &&
           ShortPlan(p).grid(p, true).shared_bytes <= Gpu::active().shared_limit();
  }

  /// A warp passes its results through a fragment of the scores, so there are no more than those.
  Grid grid(const AttentionProblem& p, bool backward) const {
    const auto bytes = [](int rows, int row_bytes) { return rows * (row_bytes + skew_bytes); };
    const int inputs =
        bytes(queries + keys, 2 * depth) + bytes(keys + (backward ? queries : 0), 2 * value_depth);
    const int scores = bytes(queries, 4 * keys) + bytes(queries, 2 * keys);
    const int warps = std::min(queries / side * (keys / side), usual_threads / warp_size);
    return {p.batch * p.heads, dim3(warps * warp_size), inputs + (backward ? 2 : 1) * scores};
  }

 private:
  static int padded(int64_t count) { return static_cast<int>(ceil_div(count, side)) * side; }
};

/// The fragment of a b at (row, column), into `to`. All of a warp's threads call this together.
/// Older GPUs than sm_80 have no such product in bf16, and never come here.
template <class S, bool TransposeA, bool TransposeB>
WEFT_DEVICE void multiply_fragment([[maybe_unused]] Tile<S> a, [[maybe_unused]] Tile<S> b,
                                   [[maybe_unused]] int row, [[maybe_unused]] int column,
                                   [[maybe_unused]] int inner, [[maybe_unused]] Tile<float> to) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  using namespace nvcuda::wmma;
  using Element = std::conditional_t<std::is_same_v<S, Half>, __half, __nv_bfloat16>;
  fragment<accumulator, side, side, side, float> sum;
  fill_fragment(sum, 0.0F);
  for (int k = 0; k < inner; k += side) {
    fragment<matrix_a, side, side, side, Element,
             std::conditional_t<TransposeA, col_major, row_major>>
        left;
    fragment<matrix_b, side, side, side, Element,
             std::conditional_t<TransposeB, col_major, row_major>>
        right;
    load_matrix_sync(left, reinterpret_cast<const Element*>(TransposeA ? &a(k, row) : &a(row, k)),
                     a.row_step);
    load_matrix_sync(right,
                     reinterpret_cast<const Element*>(TransposeB ? &b(column, k) : &b(k, column)),
                     b.row_step);
    mma_sync(sum, left, right, sum);
  }
  store_matrix_sync(to.data, sum, to.row_step, mem_row_major);
#endif
}

/// A block's head, with its inputs on their way to shared memory.
template <class S>
class ShortHead {
 public:
  static constexpr int N = pack_size<S>;
  using Scores = Pack<float, N>;

  WEFT_DEVICE ShortHead(const AttentionProblem& p, const ShortPlan& plan)
      : head(p, ShortPlan::most_positions, 1), plan_(plan), next_free_(shared_as<std::byte>()) {
    head.go_to_queries(0);
    head.go_to_keys(0);
    q = fetched(p.q, head.queries, head.depth, plan.queries, plan.depth);
    k = fetched(p.k, head.keys, head.depth, plan.keys, plan.depth);
    v = fetched(p.v, head.keys, head.value_depth, plan.keys, plan.value_depth);
    dots_ = take<float>(plan.queries, plan.keys);
    weights = take<S>(plan.queries, plan.keys);
  }

  template <class Element>
  WEFT_DEVICE Tile<Element> take(int rows, int columns) {
    const Tile<Element> tile{reinterpret_cast<Element*>(next_free_),
                             columns + ShortPlan::skew_bytes / int{sizeof(Element)}};
    next_free_ += rows * tile.row_step * int{sizeof(Element)};
    return tile;
  }

  WEFT_DEVICE Tile<S> fetched(const StridedInput& from, int rows, int columns, int padded_rows,
                              int padded_columns) {
    const Tile<S> tile = take<S>(padded_rows, padded_columns);
    const S* first = static_cast<const S*>(from.data) + head.offset(from.strides, 0, 0);
    for_cells(padded_rows, padded_columns / N, [&](int row, int pack) {
      const S* source = first + row * from.strides[2] + pack * N;
      const int count = row < rows ? columns - pack * N : 0;
      if (count >= N && is_packed<N>(source, 1)) return fetch(&tile(row, pack * N), source);
      pack_at(tile, row, pack * N) =
          pack_of<S, N>([&](int i) { return i < count ? source[i] : S{}; });
    });
    return tile;
  }

  /// a b^T, with a row for each query and a column for each key.
  WEFT_DEVICE void multiply_rows(Tile<S> a, Tile<S> b, int inner, Tile<float> to) const {
    for_fragments(plan_.queries, plan_.keys, [&](int row, int column) {
      multiply_fragment<S, false, true>(a, b, row, column, inner, {&to(row, column), to.row_step});
    });
  }

  WEFT_DEVICE void find_dots() const {
    await_fetches();
    __syncthreads();
    multiply_rows(q, k, plan_.depth, dots_);
  }

  /// Fills `weights` from the dots, and gives `also(query, first key, weights)` each pack of them.
  /// Neighbouring lanes share a query.
  template <class Also>
  WEFT_DEVICE void find_weights(const Also& also) const {
    __syncthreads();
    for_cells(plan_.queries, plan_.keys / N, [&](int query, int pack) {
      const int first = pack * N;
      Scores p = pack_at(dots_, query, first);
      float largest = -infinity;
      unrolled<N>([&](int i) {
        p[i] = is_real(query, first + i) ? head.score(query, first + i, p[i]) : -INFINITY;
        largest = std::fmax(largest, p[i]);
      });
      const float shift = softmax_shift(
          across_lanes(plan_.keys / N, largest, [](float a, float b) { return std::fmax(a, b); }));
      const float scale =
          softmax_scale(sum_over_keys([&](int i) { return p[i] = exp_nonpositive(p[i] - shift); }));
      unrolled<N>([&](int i) { p[i] = first + i < head.keys ? p[i] * scale : 0; });
      pack_at(weights, query, first) = as<S>(p);
      also(query, first, p);
    });
    __syncthreads();
  }

  template <class Term>
  WEFT_DEVICE float sum_over_keys(const Term& term) const {
    float sum = 0;
    unrolled<N>([&](int i) { sum += term(i); });
    return across_lanes(plan_.keys / N, sum, [](float a, float b) { return a + b; });
  }

  /// Writes `factor` a b, or a^T b, where `a` has a row for each query and a column for each key.
  template <bool TransposeA>
  WEFT_DEVICE void save_product(Tile<S> a, Tile<S> b, float factor, const StridedOutput& to,
                                int64_t rows, int columns) const {
    const int warp = static_cast<int>(threadIdx.x) / warp_size;
    const int lane = static_cast<int>(threadIdx.x) % warp_size;
    const int across = plan_.keys / side;
    const Tile<float> passing{&dots_(warp / across * side, warp % across * side), dots_.row_step};
    S* first = static_cast<S*>(to.data) + head.offset(to.strides, 0, 0);
    for_fragments(static_cast<int>(rows), columns, [&](int row, int column) {
      multiply_fragment<S, TransposeA, false>(a, b, row, column,
                                              TransposeA ? plan_.queries : plan_.keys, passing);
      __syncwarp();
      Scores sums = pack_at(passing, lane / 2, lane % 2 * N);
      __syncwarp();
      row += lane / 2;
      column += lane % 2 * N;
      if (row >= rows) return;
      const bool is_padding = TransposeA && row >= head.keys;  // 0, whatever b holds
      unrolled<N>([&](int i) { sums[i] = is_padding ? 0 : sums[i] * factor; });
      S* target = first + row * to.strides[2] + column;
      if (column + N <= columns) return store(target, sums);
      unrolled<N>([&](int i) {
        if (column + i < columns) target[i] = as<S>(sums[i]);
      });
    });
  }

  WEFT_DEVICE bool is_real(int query, int key) const {
    return query < head.queries && key < head.keys;
  }

  template <class Element>
  static WEFT_DEVICE Pack<Element, N>& pack_at(Tile<Element> tile, int row, int column) {
    return reinterpret_cast<Pack<Element, N>&>(tile(row, column));
  }

  Head<S> head;
  Tile<S> q{}, k{}, v{}, weights{};

 private:
  template <class Body>
  static WEFT_DEVICE void for_fragments(int rows, int columns, const Body& body) {
    const int across = (columns + side - 1) / side;
    for (int index = static_cast<int>(threadIdx.x) / warp_size; index / across * side < rows;
         index += static_cast<int>(blockDim.x) / warp_size)
      body(index / across * side, index % across * side);
  }

  const ShortPlan& plan_;
  std::byte* next_free_;
  Tile<float> dots_{};
};

template <class S>
WEFT_GLOBAL_IN_PAIRS(float)
void attend_short(const __grid_constant__ AttentionArgs args,
                  const __grid_constant__ ShortPlan plan, FaultRecord* faults) {
  await_earlier_kernels();
  const AttentionProblem& p = args.problem;
  check_key_length(p, thread_index(), faults);
  const ShortHead<S> own(p, plan);
  own.find_dots();
  own.find_weights([](int, int, const auto&) {});
  own.template save_product<false>(own.weights, own.v, 1, args.y, p.queries, own.head.value_depth);
}

/// Finds the weights again, so it needs neither the result nor statistics.
template <class S>
__global__ __launch_bounds__(usual_threads, 3) void attend_short_backward(
    const __grid_constant__ AttentionBackwardArgs args, const __grid_constant__ ShortPlan plan) {
  await_earlier_kernels();
  constexpr int N = ShortHead<S>::N;
  const AttentionProblem& p = args.problem;
  ShortHead<S> own(p, plan);
  const Head<S>& head = own.head;
  const Tile<S> dy =
      own.fetched(args.dy, head.queries, head.value_depth, plan.queries, plan.value_depth);
  const Tile<float> dweights = own.template take<float>(plan.queries, plan.keys);
  const Tile<S> dscores = own.template take<S>(plan.queries, plan.keys);
  own.find_dots();
  own.multiply_rows(dy, own.v, plan.value_depth, dweights);
  own.find_weights([&](int query, int first, const auto& weights) {
    const auto upstream = own.pack_at(dweights, query, first);
    const float dot = own.sum_over_keys([&](int i) { return weights[i] * upstream[i]; });
    const auto ds = pack_of<float, N>([&](int i) {
      return own.is_real(query, first + i) ? softmax_gradient(weights[i], upstream[i], dot) : 0;
    });
    own.pack_at(dscores, query, first) = as<S>(ds);
    if (args.dmask == nullptr) return;
    unrolled<N>([&](int i) {
      if (own.is_real(query, first + i))
        static_cast<float*>(args.dmask)[head.place_of(query) * p.keys + first + i] = ds[i];
    });
  });
  const auto scale = static_cast<float>(p.scale);
  own.template save_product<true>(own.weights, dy, 1, args.dv, p.keys, head.value_depth);
  own.template save_product<true>(dscores, own.q, scale, args.dk, p.keys, head.depth);
  own.template save_product<false>(dscores, own.k, scale, args.dq, p.queries, head.depth);
}

template <class S>
bool is_short(const AttentionProblem& p) {
  return ShortPlan::fits(p) && code_architecture() >= 80;
}

}  // namespace weft::cuda
