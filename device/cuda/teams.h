// The two ways for a team of threads to share a row. Softmax, the losses, sums and norms are
// written once, against what both offer. Every thread of a block must make the same calls to
// `reduce`, also where it has no row. A thread sees the same classes in every pass; each copy of a
// reader sees them in rising order.
#pragma once

#include <weft/device/cuda/kernel.h>

namespace weft::cuda {

/// N neighbouring classes of a row.
template <int N>
struct Span {
  static constexpr int size = N;
  int64_t offset;  ///< in the tensor
  int64_t category;
};

/// Readers give a pass its second input. This one is for a pass that has none.
struct NoInput {
  template <int N>
  WEFT_DEVICE Pack<float, N> operator()(Span<N>) const {
    return {};
  }
};

/// A tensor that is laid out like the rows.
template <class S>
struct Alongside {
  const void* data;

  template <int N>
  WEFT_DEVICE Pack<Compute<S>, N> operator()(Span<N> span) const {
    return read<S, N>(data, span.offset);
  }
};

/// The passes, given a team's `for_each(reader, body)`. Terms and values are functions of an
/// element, the second input's, and the class.
template <class Team, class S>
struct Passes {
  using Storage = S;
  using T = Compute<S>;

  int64_t row;
  bool live;  ///< whether there is such a row

  template <class Reader, class Body>
  WEFT_DEVICE void visit(const Reader& reader, const Body& body) const {
    team().for_each(reader, [&](auto span, const auto& x, const auto& other) {
      unrolled<span.size>([&](int i) { body(x[i], other[i], span.category + i); });
    });
  }

  template <class Reader, class Term>
  WEFT_DEVICE T sum(const Reader& reader, const Term& term) const {
    typename Team::Total total = 0;
    visit(reader, [&](T x, T other, int64_t category) { total += term(x, other, category); });
    return sum_over_team(total);
  }

  template <class Term>
  WEFT_DEVICE T sum(const Term& term) const {
    return sum(NoInput{}, [&](T x, T, int64_t) { return term(x); });
  }

  template <class Value>
  WEFT_DEVICE T sum_over_team(Value value) const {
    return static_cast<T>(team().reduce(value, [](Value a, Value b) { return a + b; }));
  }

  /// NaN is passed over.
  WEFT_DEVICE T largest() const {
    const auto larger = [](T a, T b) { return std::fmax(a, b); };
    T most = -infinity;
    visit(NoInput{}, [&](T x, T, int64_t) { most = larger(most, x); });
    return team().reduce(most, larger);
  }

  /// Calls `put(offset, pack)` with the values. They may go over the team's own input.
  template <class Reader, class Value, class Put>
  WEFT_DEVICE void emit(const Reader& reader, const Value& value, const Put& put) const {
    team().for_each(reader, [&](auto span, const auto& x, const auto& other) {
      put(span.offset,
          pack_of<T, span.size>([&](int i) { return value(x[i], other[i], span.category + i); }));
    });
  }

  template <class Reader, class Value>
  WEFT_DEVICE void write_row(Output to, const Reader& reader, const Value& value) const {
    emit(reader, value, [&](int64_t offset, const auto& pack) { write<S>(to, offset, pack); });
  }

  WEFT_DEVICE void write_per_row(void* values, T value) const {
    if (live && Team::rank() == 0) static_cast<T*>(values)[row] = value;
  }

 private:
  WEFT_DEVICE const Team& team() const { return static_cast<const Team&>(*this); }
};

/// A warp, a block, or for a very long row a cluster of blocks, lies along a contiguous row. The
/// row is read once, in packs, and kept in shared memory as far as it fits.
template <class S>
class AlongRow : public Passes<AlongRow<S>, S> {
  static constexpr int N = pack_size<S>;
  static constexpr int reserved_packs = 1;  // for `across_cluster`

 public:
  using Total = Compute<S>;
  /// 16 GiB, so that packs are counted in 32 bits.
  static constexpr int64_t longest = int64_t{N} << 30;

  struct Plan {
    RowLayout layout;
    int cached_turns;  ///< how many of a thread's packs shared memory holds
    Grid grid;
  };

  static Plan plan(const RowLayout& layout) {
    if (layout.classes > longest)
      throw Error("a row of over 16 GiB is too long for this CUDA kernel");
    constexpr int packs_per_thread = 16;
    constexpr int largest_cluster = 8;
    const int64_t packs = layout.classes / N;
    const int64_t room = Gpu::active().shared_limit() / 16 - reserved_packs;
    // Two blocks to a multiprocessor, so that one loads while another computes.
    const int blocks =
        code_architecture() >= 90 ? power_of_two(ceil_div(packs, room / 2), 1, largest_cluster) : 1;
    const int threads = power_of_two(packs / blocks / packs_per_thread, warp_size, most_threads);
    const int rows = threads == warp_size ? power_of_two(layout.rows(), 1, 4) : 1;
    const int64_t turns = std::min(ceil_div(packs, blocks * threads), room / (rows * threads));
    return {layout,
            static_cast<int>(turns),
            {ceil_div(layout.rows(), rows), dim3(threads, rows),
             16 * (reserved_packs + turns * threads * rows), blocks, blocks > 1}};
  }

  WEFT_DEVICE AlongRow(const Plan& plan, const void* x)
      : x_(static_cast<const S*>(x)),
        cache_(shared_as<Pack<S, N>>() + reserved_packs +
               threadIdx.y * plan.cached_turns * blockDim.x + threadIdx.x) {
    this->row = int64_t{blockIdx.x} * blockDim.y + threadIdx.y;
    this->live = this->row < plan.layout.outer;
    const int64_t classes = this->live ? plan.layout.classes : 0;
    start_ = this->row * (classes + plan.layout.gap);
    const int64_t to_alignment = -(reinterpret_cast<std::uintptr_t>(x_ + start_) / sizeof(S)) % N;
    head_ = static_cast<int>(to_alignment < classes ? to_alignment : classes);
    packs_ = static_cast<int>((classes - head_) / N);
    loose_ = static_cast<int>(classes - int64_t{packs_} * N);
    cached_ = std::min(packs_, plan.cached_turns * size());
    // No barrier follows: a thread only ever reads the packs that it put there.
    Pack<S, N>* slot = cache_;
#pragma unroll 4
    for (int p = rank(); p < cached_; p += size(), slot += blockDim.x) fetch(slot, in_memory() + p);
  }

  /// A kernel may make no pass, and its copies must not land in the next block's shared memory.
  WEFT_DEVICE ~AlongRow() { await_fetches(); }

  static WEFT_DEVICE int rank() { return static_cast<int>(blockIdx.y * blockDim.x + threadIdx.x); }
  static WEFT_DEVICE int size() { return static_cast<int>(gridDim.y * blockDim.x); }

  template <class Reader, class Body>
  WEFT_DEVICE void for_each(const Reader& reader, const Body& body) const {
    await_fetches();  // only now, so that a kernel's other loads go beside them
    Reader for_packs = reader;
    const Pack<S, N>* slot = cache_;
    for (int p = rank(); p < packs_; p += size(), slot += blockDim.x) {
      const int64_t first = head_ + int64_t{p} * N;
      const Span<N> span{start_ + first, first};
      Pack<S, N> x;
      if (p < cached_)
        x = *slot;
      else
        x = in_memory()[p];
      body(span, as<Total>(x), for_packs(span));
    }
    if (rank() >= loose_) return;
    const int64_t category = rank() < head_ ? rank() : int64_t{packs_} * N + rank();
    const Span<1> span{start_ + category, category};
    body(span, read<S, 1>(x_, span.offset), Reader(reader)(span));
  }

  /// The whole team gets the result.
  template <class Value, class Combine>
  static WEFT_DEVICE Value reduce(Value value, const Combine& combine) {
    value = across_lanes(warp_size, value, combine);
    if (const unsigned warps = blockDim.x / warp_size; warps > 1) {  // a power of two
      static __shared__ Value of_warp[most_threads / warp_size];
      if (threadIdx.x % warp_size == 0) of_warp[threadIdx.x / warp_size] = value;
      __syncthreads();
      value = of_warp[threadIdx.x & (warps - 1)];
      __syncthreads();
      value = across_lanes(static_cast<int>(warps), value, combine);
    }
    return gridDim.y > 1 ? across_cluster(shared_as<Value>(), value, combine) : value;
  }

 private:
  WEFT_DEVICE const Pack<S, N>* in_memory() const {
    return reinterpret_cast<const Pack<S, N>*>(x_ + start_ + head_);
  }

  const S* x_;
  Pack<S, N>* cache_;
  int64_t start_;
  int packs_;
  int head_;   // the elements before the first pack
  int loose_;  // those, and the ones after the last
  int cached_;
};

/// Neighbouring threads take neighbouring rows, and a row's team is a column of the block. For rows
/// whose classes lie apart in memory, and for very short ones.
template <class S>
class AcrossRows : public Passes<AcrossRows<S>, S> {
 public:
  using Total = double;  // a thread may add up very many terms

  struct Plan {
    RowLayout layout;
    Grid grid;  ///< with more than one layer, each takes only its share of the classes
  };

  static Plan plan(const RowLayout& layout, int most_adjacent = warp_size,
                   int classes_per_thread = 16) {
    const int adjacent = power_of_two(layout.inner, 1, most_adjacent);
    const int team = power_of_two(layout.classes / classes_per_thread, 1, usual_threads / adjacent);
    const int rows = power_of_two(layout.rows(), 1, usual_threads / team);
    return {layout, {ceil_div(layout.rows(), rows), dim3(rows, team)}};
  }

  WEFT_DEVICE AcrossRows(const Plan& plan, const void* x) : x_(x), inner_(plan.layout.inner) {
    this->row = thread_index();
    this->live = this->row < plan.layout.rows();
    classes_ = this->live ? plan.layout.classes : 0;
    start_ = plan.layout.start_of(this->row);
  }

  static WEFT_DEVICE int rank() { return static_cast<int>(threadIdx.y); }
  static WEFT_DEVICE int size() { return static_cast<int>(blockDim.y); }

  /// Calls `body(span)` for the thread's classes, without reading them, while that returns true.
  template <class Body>
  WEFT_DEVICE void walk(const Body& body) const {
    for (int64_t c = first_class(); c < classes_ && body(span_at(c));) c += class_step();
  }

  /// Calls `take(span, get(span))` for each, with several calls of `get` under way at a time.
  template <class Get, class Take>
  WEFT_DEVICE void walk_ahead(const Get& get, const Take& take) const {
    constexpr int together = 4;
    const int64_t step = class_step();
    int64_t c = first_class();
    for (; c + (together - 1) * step < classes_; c += together * step) {
      decltype(get(span_at(c))) got[together];
      unrolled<together>([&](int i) { got[i] = get(span_at(c + i * step)); });
      unrolled<together>([&](int i) { take(span_at(c + i * step), got[i]); });
    }
#pragma unroll 1
    for (; c < classes_; c += step) take(span_at(c), get(span_at(c)));
  }

  template <class Reader, class Body>
  WEFT_DEVICE void for_each(Reader reader, const Body& body) const {
    walk([&](Span<1> span) {
      body(span, read<S, 1>(x_, span.offset), reader(span));
      return true;
    });
  }

  template <class Value, class Combine>
  static WEFT_DEVICE Value reduce(Value value, const Combine& combine) {
    if (size() == 1) return value;
    static __shared__ Value partial[usual_threads];
    const unsigned own = threadIdx.y * blockDim.x + threadIdx.x;
    partial[own] = value;
    __syncthreads();
    for (int half = size() / 2; half > 0; half /= 2) {
      if (rank() < half) partial[own] = combine(partial[own], partial[own + half * blockDim.x]);
      __syncthreads();
    }
    value = partial[threadIdx.x];
    __syncthreads();
    return value;
  }

 private:
  static WEFT_DEVICE int64_t first_class() { return int64_t{blockIdx.y} * size() + rank(); }
  static WEFT_DEVICE int64_t class_step() { return int64_t{gridDim.y} * size(); }
  WEFT_DEVICE Span<1> span_at(int64_t category) const {
    return {start_ + category * inner_, category};
  }

  const void* x_;
  int64_t inner_, classes_, start_;
};

/// Calls `function(std::type_identity<Team>, plan)` with the team that suits the layout.
template <class S, class Function>
void with_team(const RowLayout& layout, const Function& function) {
  constexpr int64_t shortest_for_a_warp = 16;
  if (layout.inner == 1 && layout.classes >= shortest_for_a_warp &&
      layout.classes <= AlongRow<S>::longest) {
    function(std::type_identity<AlongRow<S>>{}, AlongRow<S>::plan(layout));
  } else {
    function(std::type_identity<AcrossRows<S>>{}, AcrossRows<S>::plan(layout));
  }
}

/// A row's shift, and the sum of its exponentials.
template <class Team, class T = typename Team::T>
WEFT_DEVICE Pack<T, 2> exponentiate(const Team& team) {
  const T shift = softmax_shift(team.largest());
  return {shift, team.sum([&](T x) { return exp_nonpositive(x - shift); })};
}

}  // namespace weft::cuda
