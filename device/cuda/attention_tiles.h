// Our own attention kernels. A block holds a tile of queries and a tile of keys in shared memory,
// and never more of the scores than those two give. The statistics are each query's shift, then its
// scale: as one logarithm, a large mask would round the second away.
#pragma once

#include <weft/device/cuda/kernel.h>

namespace weft::cuda {

template <class T>
struct Tile {
  T* data;
  int row_step, column_step = 1;

  WEFT_DEVICE T& operator()(int row, int column) const {
    return data[row * row_step + column * column_step];
  }
  WEFT_DEVICE Tile transposed() const { return {data, column_step, row_step}; }
};

template <class Body>
WEFT_DEVICE void for_cells(int rows, int columns, const Body& body) {
  for (int cell = static_cast<int>(threadIdx.x); cell < rows * columns;
       cell += static_cast<int>(blockDim.x))
    body(cell / columns, cell % columns);
}

/// Calls `take(row, column, sum)` for each element of a b, and then waits for the block.
template <class T, class Take>
WEFT_DEVICE void multiply(int rows, int columns, int inner, Tile<T> a, Tile<T> b,
                          const Take& take) {
  constexpr int together = 4;  // rows that share each load from b
  for_cells((rows + together - 1) / together, columns, [&](int group, int column) {
    const int first = group * together;
    Pack<T, together> sums{};
    for (int k = 0; k < inner; ++k) {
      const T right = b(k, column);
      unrolled<together>(
          [&](int i) { sums[i] = fma(a(std::min(first + i, rows - 1), k), right, sums[i]); });
    }
    unrolled<together>([&](int i) {
      if (first + i < rows) take(first + i, column, sums[i]);
    });
  });
  __syncthreads();
}

/// A block's (batch, head), and the two tiles that it is at.
template <class S>
class Head {
  using T = Compute<S>;

 public:
  /// Rows have an odd length, so that a column lies in all the banks.
  static constexpr int64_t padded(int64_t columns) { return columns | 1; }

  /// The grid has `tiles` blocks for each head.
  WEFT_DEVICE Head(const AttentionProblem& problem, int tile_size, int64_t tiles)
      : size(tile_size),
        depth(static_cast<int>(problem.depth)),
        value_depth(static_cast<int>(problem.value_depth)),
        own_first(blockIdx.x % tiles * size),
        p_(problem),
        index_(blockIdx.x / tiles),
        batch_(index_ / p_.heads),
        head_(index_ % p_.heads),
        length_(p_.key_lengths != nullptr ? std::clamp(p_.key_lengths[batch_], int64_t{0}, p_.keys)
                                          : p_.keys),
        next_free_(shared_as<T>()) {}

  WEFT_DEVICE Tile<T> take_tile(int columns) {
    const Tile<T> tile{next_free_, static_cast<int>(padded(columns))};
    next_free_ += size * tile.row_step;
    return tile;
  }

  WEFT_DEVICE Tile<T> take_zeros(int columns) {
    const Tile<T> tile = take_tile(columns);
    for_cells(size, columns, [&](int row, int column) { tile(row, column) = 0; });
    return tile;
  }

  WEFT_DEVICE int count_from(int64_t first, int64_t end) const {
    return static_cast<int>(std::clamp(end - first, int64_t{0}, int64_t{size}));
  }
  WEFT_DEVICE void go_to_queries(int64_t first) {
    queries = count_from(first_query = first, p_.queries);
  }
  WEFT_DEVICE void go_to_keys(int64_t first) { keys = count_from(first_key = first, length_); }

  /// The end of the keys that any of the tile's queries sees.
  WEFT_DEVICE int64_t end_of_keys() const {
    return p_.causal ? std::min(length_, first_query + queries + p_.keys - p_.queries) : length_;
  }
  /// The first query that sees any of the tile's keys.
  WEFT_DEVICE int64_t start_of_queries() const {
    return p_.causal ? std::max(first_key + p_.queries - p_.keys, int64_t{0}) : 0;
  }
  /// In a [batch, heads, queries] array.
  WEFT_DEVICE int64_t place_of(int query) const {
    return index_ * p_.queries + first_query + query;
  }

  WEFT_DEVICE int64_t offset(const Strides& strides, int64_t row, int64_t column) const {
    return batch_ * strides[0] + head_ * strides[1] + row * strides[2] + column * strides[3];
  }

  WEFT_DEVICE void load(Tile<T> tile, const StridedInput& from, int64_t first, int rows,
                        int columns) const {
    for_cells(rows, columns, [&](int row, int column) {
      tile(row, column) = read_one<S>(from.data, offset(from.strides, first + row, column));
    });
  }

  template <class Value>
  WEFT_DEVICE void save(const StridedOutput& to, int rows, int columns, const Value& value) const {
    for_cells(rows, columns, [&](int row, int column) {
      write_one<S>({to.data}, offset(to.strides, own_first + row, column), value(row, column));
    });
  }

  WEFT_DEVICE T score(int query, int key, T dot) const {
    if (p_.causal && first_key + key > first_query + query + p_.keys - p_.queries) return -infinity;
    const T scaled = dot * static_cast<T>(p_.scale);
    if (p_.mask.data == nullptr) return scaled;
    return scaled +
           read_one<S>(p_.mask.data, offset(p_.mask.strides, first_query + query, first_key + key));
  }

  const int size, depth, value_depth;
  const int64_t own_first;  ///< of the queries or keys whose results the block writes
  int64_t first_query = 0, first_key = 0;
  int queries = 0, keys = 0;

 private:
  const AttentionProblem& p_;
  int64_t index_, batch_, head_, length_;
  T* next_free_;
};

WEFT_DEVICE void check_key_length(const AttentionProblem& p, int64_t row, FaultRecord* faults) {
  if (p.key_lengths == nullptr || row >= p.batch) return;
  if (const int64_t length = p.key_lengths[row]; length < 0 || length > p.keys)
    report(faults, {Fault::Kind::KeyLength, nullptr, row, length, p.keys});
}

constexpr int64_t statistics_plane(const AttentionProblem& p) {
  return p.batch * p.heads * p.queries;
}

/// The shared elements of the kernel that takes more.
template <class S>
int64_t shared_elements(const AttentionProblem& p, int size) {
  const auto padded = Head<S>::padded;
  return size * (3 * padded(p.depth) + 3 * padded(p.value_depth) + 2 * padded(size) + padded(3));
}

template <class S>
WEFT_GLOBAL void attend(const __grid_constant__ AttentionArgs args, int size, int64_t tiles) {
  await_earlier_kernels();
  using T = Compute<S>;
  const AttentionProblem& p = args.problem;
  Head<S> head(p, size, tiles);
  const Tile<T> q = head.take_tile(head.depth);
  const Tile<T> k = head.take_tile(head.depth);
  const Tile<T> v = head.take_tile(head.value_depth);
  const Tile<T> y = head.take_zeros(head.value_depth);
  const Tile<T> weights = head.take_tile(size);
  const Tile<T> factors = head.take_tile(1);
  head.go_to_queries(head.own_first);
  head.load(q, p.q, head.first_query, head.queries, head.depth);

  // A thread keeps each query's running softmax, and rescales it when the maximum rises.
  const int own = static_cast<int>(threadIdx.x);
  T largest = -infinity;
  T total = 0;
  for (int64_t first = 0; first < head.end_of_keys(); first += size) {
    head.go_to_keys(first);
    head.load(k, p.k, first, head.keys, head.depth);
    head.load(v, p.v, first, head.keys, head.value_depth);
    __syncthreads();
    multiply(head.queries, head.keys, head.depth, q, k.transposed(),
             [&](int query, int key, T dot) { weights(query, key) = head.score(query, key, dot); });
    if (own < head.queries) {
      const T before = largest;
      for (int key = 0; key < head.keys; ++key) largest = std::fmax(largest, weights(own, key));
      const T shift = softmax_shift(largest);
      total *= factors(own, 0) = exp_nonpositive(before - shift);
      for (int key = 0; key < head.keys; ++key)
        total += weights(own, key) = exp_nonpositive(weights(own, key) - shift);
    }
    __syncthreads();
    multiply(head.queries, head.value_depth, head.keys, weights, v,
             [&](int query, int column, T sum) {
               y(query, column) = fma(y(query, column), factors(query, 0), sum);
             });
  }
  if (own < head.queries) {
    factors(own, 0) = softmax_scale(total);
    if (T* statistics = static_cast<T*>(args.statistics)) {
      statistics[head.place_of(own)] = softmax_shift(largest);
      statistics[statistics_plane(p) + head.place_of(own)] = factors(own, 0);
    }
  }
  __syncthreads();
  head.save(args.y, head.queries, head.value_depth,
            [&](int query, int column) { return y(query, column) * factors(query, 0); });
}

/// A block owns a tile of keys and writes their dk and dv, or a tile of queries and writes their
/// dq. Working the scores out twice spares the atomics that would make the sums' order vary.
template <class S>
WEFT_GLOBAL void attend_backward(const __grid_constant__ AttentionBackwardArgs args, int size,
                                 int64_t tiles, bool owns_keys) {
  await_earlier_kernels();
  using T = Compute<S>;
  enum : std::uint8_t { Shift, Scale, Dot };
  const AttentionProblem& p = args.problem;
  Head<S> head(p, size, tiles);
  const Tile<T> q = head.take_tile(head.depth);
  const Tile<T> k = head.take_tile(head.depth);
  const Tile<T> dq_or_dk = head.take_zeros(head.depth);
  const Tile<T> dy = head.take_tile(head.value_depth);
  const Tile<T> v = head.take_tile(head.value_depth);
  const Tile<T> dv = head.take_zeros(head.value_depth);
  const Tile<T> weights = head.take_tile(size);
  const Tile<T> ds = head.take_tile(size);
  const Tile<T> per_query = head.take_tile(3);

  const auto load_keys = [&](int64_t first) {
    head.go_to_keys(first);
    head.load(k, p.k, first, head.keys, head.depth);
    head.load(v, p.v, first, head.keys, head.value_depth);
  };
  const auto load_queries = [&](int64_t first) {
    head.go_to_queries(first);
    head.load(q, p.q, first, head.queries, head.depth);
    head.load(dy, args.dy, first, head.queries, head.value_depth);
    __syncthreads();
    for_cells(head.queries, 1, [&](int query, int) {
      T dot = 0;  // sum(dp p) over the keys is dy . y
      for (int column = 0; column < head.value_depth; ++column)
        dot =
            fma(dy(query, column),
                read_one<S>(args.y.data, head.offset(args.y.strides, first + query, column)), dot);
      per_query(query, Dot) = dot;
      per_query(query, Shift) = read_one<T>(args.statistics, head.place_of(query));
      per_query(query, Scale) =
          read_one<T>(args.statistics, statistics_plane(p) + head.place_of(query));
    });
  };

  owns_keys ? load_keys(head.own_first) : load_queries(head.own_first);
  const int64_t end = !owns_keys ? head.end_of_keys() : head.keys > 0 ? p.queries : 0;
  for (int64_t first = owns_keys ? head.start_of_queries() : 0; first < end; first += size) {
    owns_keys ? load_queries(first) : load_keys(first);
    __syncthreads();
    multiply(head.queries, head.keys, head.depth, q, k.transposed(),
             [&](int query, int key, T dot) {
               weights(query, key) =
                   exp_nonpositive(head.score(query, key, dot) - per_query(query, Shift)) *
                   per_query(query, Scale);
             });
    multiply(head.queries, head.keys, head.value_depth, dy, v.transposed(),
             [&](int query, int key, T dp) {
               ds(query, key) = softmax_gradient(weights(query, key), dp, per_query(query, Dot));
               if (args.dmask != nullptr && !owns_keys)
                 static_cast<T*>(args.dmask)[head.place_of(query) * p.keys + head.first_key + key] =
                     ds(query, key);
             });
    const auto add_to = [](Tile<T> tile) {
      return [=](int row, int column, T sum) { tile(row, column) += sum; };
    };
    if (owns_keys) {
      multiply(head.keys, head.value_depth, head.queries, weights.transposed(), dy, add_to(dv));
      multiply(head.keys, head.depth, head.queries, ds.transposed(), q, add_to(dq_or_dk));
    } else {
      multiply(head.queries, head.depth, head.keys, ds, k, add_to(dq_or_dk));
    }
  }
  __syncthreads();
  const int rows = head.count_from(head.own_first, owns_keys ? p.keys : p.queries);
  head.save(owns_keys ? args.dk : args.dq, rows, head.depth,
            [&](int row, int column) { return dq_or_dk(row, column) * static_cast<T>(p.scale); });
  if (owns_keys) head.save(args.dv, rows, head.value_depth, dv);
}

}  // namespace weft::cuda
