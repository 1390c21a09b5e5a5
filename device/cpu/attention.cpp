#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/tile_product-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

// Scores are held for one tile of queries at a time, as [keys, queries]. With a query in each lane
// softmax needs no sums across lanes, memory grows only with the number of keys, and backward
// computes the probabilities again instead of keeping them.
constexpr int64_t tile_queries = 32;

template <class S, class Strided>
auto head_of(const Strided& tensor, int64_t batch, int64_t head) {
  const Strides& strides = tensor.strides;
  auto* first = as<S>(tensor.data, batch * strides[0] + head * strides[1]);
  return Matrix<std::remove_pointer_t<decltype(first)>>{first, strides[2], strides[3]};
}

/// Where heads are too few to go round, `count` threads share one, and take turns at its tiles.
struct Share {
  int64_t head, turn, count;
};

/// One thread's work on one (batch, head) after another. If S is a 16-bit type, a head's operands
/// pass through copies in the cache.
template <class T, class S>
class Head {
  using V = Vec<T>;
  static constexpr bool is_staged = !std::is_same_v<S, T>;

 public:
  explicit Head(const AttentionProblem& problem)
      : p_(problem),
        scratch_((2 * p_.keys + std::max(p_.depth, p_.value_depth)) * tile_queries),
        copies_(is_staged ? 2 * (p_.queries + p_.keys) * (p_.depth + p_.value_depth) : 0) {}

  void forward(Share share, const AttentionArgs& args) {
    start(share);
    const Matrix<T> y = output(args.y, p_.queries, p_.value_depth);
    for_each_tile([&] {
      TileProduct<T>{count_, p_.value_depth, visible_, probabilities().transposed(), v_, of_tile(y)}
          .run();
      finish(y, args.y, tile(), p_.value_depth);
    });
  }

  /// `partial`, if given, takes this share's terms of dk and dv, side by side, in place of `args`.
  void backward(Share share, const AttentionBackwardArgs& args, T* partial) {
    start(share);
    const Matrix<const T> all_dy = input(args.dy, p_.queries, p_.value_depth);
    const Matrix<T> dq = output(args.dq, p_.queries, p_.depth);
    const bool is_whole = partial == nullptr;
    const Matrix<T> terms{partial, p_.depth + p_.value_depth};
    const Matrix<T> dk = is_whole ? output(args.dk, p_.keys, p_.depth) : terms;
    const Matrix<T> dv =
        is_whole ? output(args.dv, p_.keys, p_.value_depth) : terms.from_column(p_.depth);
    for_each_tile([&] {
      const Matrix<const T> dy = of_tile(all_dy);
      const bool add = first_ > share.turn * tile_queries;
      for (int64_t key = visible_; !add && key < p_.keys; ++key) {
        std::fill_n(dk.row(key), p_.depth, T(0));
        std::fill_n(dv.row(key), p_.value_depth, T(0));
      }
      TileProduct<T>{visible_, p_.value_depth, count_, probabilities(), dy, dv, add}.run();

      const Matrix<T> ds = score_gradients();
      multiply_by_tile(v_, dy, p_.value_depth, ds);
      through_softmax(ds);
      if (args.dmask != nullptr) {
        T* dmask = as<T>(args.dmask, (share.head * p_.queries + first_) * p_.keys);
        transpose_matrix<T>(visible_, count_, ds, {dmask, p_.keys});
      }
      scale(ds);
      TileProduct<T>{count_, p_.depth, visible_, ds.transposed(), k_, of_tile(dq)}.run();
      TileProduct<T>{visible_, p_.depth, count_, ds, of_tile(q_), dk, add}.run();
      finish(dq, args.dq, tile(), p_.depth);
    });
    if (!is_whole) return;
    finish(dk, args.dk, {0, p_.keys}, p_.depth);
    finish(dv, args.dv, {0, p_.keys}, p_.value_depth);
  }

 private:
  void start(Share share) {
    share_ = share;
    batch_ = share.head / p_.heads;
    head_ = share.head % p_.heads;
    next_copy_ = copies_.data();
    q_ = input(p_.q, p_.queries, p_.depth);
    k_ = input(p_.k, p_.keys, p_.depth);
    v_ = input(p_.v, p_.keys, p_.value_depth);
  }

  Matrix<T> new_copy(int64_t rows, int64_t columns) {
    return {std::exchange(next_copy_, next_copy_ + rows * columns), columns};
  }

  Matrix<const T> input(const StridedInput& tensor, int64_t rows, int64_t columns) {
    if constexpr (is_staged) {
      const Matrix<T> copy = new_copy(rows, columns);
      convert_matrix(rows, columns, of_head(tensor), copy);
      return copy;
    } else {
      return of_head(tensor);
    }
  }

  Matrix<T> output(const StridedOutput& tensor, int64_t rows, int64_t columns) {
    if constexpr (is_staged) {
      return new_copy(rows, columns);
    } else {
      return of_head(tensor);
    }
  }

  void finish(Matrix<T> result, const StridedOutput& tensor, Range rows, int64_t columns) const {
    if constexpr (is_staged) {
      convert_matrix(rows.size(), columns, result.from_row(rows.begin),
                     of_head(tensor).from_row(rows.begin));
    }
  }

  /// Calls `body` with each tile's probabilities ready; once even if there are no queries.
  template <class Body>
  void for_each_tile(const Body& body) {
    const int64_t length = p_.key_lengths != nullptr ? p_.key_lengths[batch_] : p_.keys;
    if (length < 0 || length > p_.keys)
      throw_fault({Fault::Kind::KeyLength, nullptr, batch_, length, p_.keys});
    for (first_ = share_.turn * tile_queries; first_ == 0 || first_ < p_.queries;
         first_ += share_.count * tile_queries) {
      count_ = std::min(tile_queries, p_.queries - first_);
      width_ = round_up(count_, V::lanes);
      visible_ = p_.causal ? std::clamp<int64_t>(seen_by_first() + count_ - 1, 0, length) : length;
      multiply_by_tile(k_, of_tile(q_), p_.depth, probabilities());
      scale(probabilities());
      apply_masks(probabilities());
      softmax(probabilities());
      body();
    }
  }

  Range tile() const { return {first_, first_ + count_}; }

  /// How many keys the causal mask leaves the tile's first query.
  int64_t seen_by_first() const { return first_ + 1 + p_.keys - p_.queries; }

  Matrix<T> probabilities() const { return {scratch_.data(), width_}; }
  Matrix<T> score_gradients() const { return {scratch_.data() + p_.keys * tile_queries, width_}; }

  template <class Strided>
  auto of_head(const Strided& tensor) const {
    return head_of<S>(tensor, batch_, head_);
  }

  template <class Element>
  Matrix<Element> of_tile(Matrix<Element> per_query) const {
    return per_query.from_row(first_);
  }

  /// result[key, query] = per_key[key] . per_query[query]
  void multiply_by_tile(Matrix<const T> per_key, Matrix<const T> per_query, int64_t depth,
                        Matrix<T> result) const {
    const Matrix<T> columns{scratch_.data() + 2 * p_.keys * tile_queries, width_};
    if (count_ < width_) std::fill_n(columns.data, depth * width_, T(0));
    transpose_matrix<T>(count_, depth, per_query, columns);
    TileProduct<T>{visible_, width_, depth, per_key, columns, result}.run();
  }

  void scale(Matrix<T> scores) const {
    const V factor(p_.scale);
    for_lanes<T>(visible_ * width_, [&](auto lanes) WEFT_INLINED {
      lanes.store(scores.data, lanes.load(scores.data) * factor);
    });
  }

  void apply_masks(Matrix<T> scores) const {
    if (p_.mask.data != nullptr) {
      const Matrix<const S> mask = of_tile(of_head(p_.mask)).transposed();
      for (int64_t key = 0; key < visible_; ++key) {
        for_lanes<T>(count_, [&](auto lanes) WEFT_INLINED {
          const V added = load_strided(lanes, mask.row(key), mask.column_step);
          store_or_add(lanes, scores.row(key), added, true);
        });
      }
    }
    if (!p_.causal) return;
    for (int64_t key = std::max<int64_t>(seen_by_first(), 0); key < visible_; ++key) {
      for_lanes<T>(key - seen_by_first() + 1,
                   [&](auto lanes) WEFT_INLINED { lanes.store(scores.row(key), V(-infinity)); });
    }
  }

  void softmax(Matrix<T> scores) const {
    const int64_t keys = visible_;
    for (WholeLanes<T> lanes{0}; lanes.at < width_; lanes.at += V::lanes) {
      V maximum(-infinity);
      for (int64_t key = 0; key < keys; ++key) maximum = max(maximum, lanes.load(scores.row(key)));
      const V shift = softmax_shift(maximum);
      V total;
      for (int64_t key = 0; key < keys; ++key) {
        const V e = exp_nonpositive(lanes.load(scores.row(key)) - shift);
        lanes.store(scores.row(key), e);
        total = total + e;
      }
      const V factor = softmax_scale(total);
      for (int64_t key = 0; key < keys; ++key) {
        lanes.store(scores.row(key), lanes.load(scores.row(key)) * factor);
      }
    }
  }

  /// Turns the probabilities' gradients into the scores'.
  void through_softmax(Matrix<T> gradients) const {
    const Matrix<T> p = probabilities();
    const int64_t keys = visible_;
    for (WholeLanes<T> lanes{0}; lanes.at < width_; lanes.at += V::lanes) {
      V dot;
      for (int64_t key = 0; key < keys; ++key) {
        dot = fma(lanes.load(p.row(key)), lanes.load(gradients.row(key)), dot);
      }
      for (int64_t key = 0; key < keys; ++key) {
        T* row = gradients.row(key);
        lanes.store(row, softmax_gradient(lanes.load(p.row(key)), lanes.load(row), dot));
      }
    }
  }

  const AttentionProblem& p_;
  Scratch<T> scratch_, copies_;
  T* next_copy_ = nullptr;
  Matrix<const T> q_{}, k_{}, v_{};
  Share share_{};
  int64_t batch_ = 0, head_ = 0;
  int64_t first_ = 0, count_ = 0;  // the tile's queries
  int64_t width_ = 0;              // count_, rounded up to whole vectors
  int64_t visible_ = 0;            // the keys that any of them sees
};

int64_t cost_of_head(const AttentionProblem& p) { return (p.queries / 4 + 4) * p.keys * p.depth; }

int64_t shares_of_head(const AttentionProblem& p) {
  const int64_t heads = p.batch * p.heads;
  const int64_t tiles = ceil_div(p.queries, tile_queries);
  if (heads * tiles == 0) return 1;
  constexpr int64_t most = 8;  // each has its own terms of dk and dv
  return std::clamp<int64_t>(parts_for(heads * tiles, cost_of_head(p) / tiles) / heads, 1, most);
}

template <class Worker, class Pass>
void for_each_share(const AttentionProblem& p, int64_t shares, const Pass& pass) {
  parallel_for(p.batch * p.heads * shares, cost_of_head(p) / shares, [&](Range range) {
    Worker worker(p);
    for (int64_t i = range.begin; i < range.end; ++i)
      pass(worker, {i / shares, i % shares, shares});
  });
}

template <class T, class S>
void forward(const AttentionArgs& args) {
  for_each_share<Head<T, S>>(args.problem, shares_of_head(args.problem),
                             [&](Head<T, S>& head, Share share) { head.forward(share, args); });
}

/// From `terms` [batch, heads, shares, keys, depth + value depth].
template <class T, class S>
void add_up_shares(const AttentionBackwardArgs& args, const T* terms, int64_t shares) {
  const AttentionProblem& p = args.problem;
  const int64_t width = p.depth + p.value_depth;
  parallel_for(p.batch * p.heads * p.keys, shares * width, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      const int64_t head = row / p.keys;
      const int64_t key = row % p.keys;
      const auto add_up = [&](const StridedOutput& to, int64_t at, int64_t depth) HWY_ATTR {
        const T* first = terms + (head * shares * p.keys + key) * width + at;
        S* sums = head_of<S>(to, head / p.heads, head % p.heads).row(key);
        for_lanes<T>(depth, [&](auto lanes) WEFT_INLINED {
          Vec<T> sum;
          for (int64_t i = 0; i < shares; ++i) sum = sum + lanes.load(first + i * p.keys * width);
          lanes.store(sums, sum);
        });
      };
      add_up(args.dk, 0, p.depth);
      add_up(args.dv, p.depth, p.value_depth);
    }
  });
}

template <class T, class S>
void backward(const AttentionBackwardArgs& args) {
  const AttentionProblem& p = args.problem;
  const int64_t shares = shares_of_head(p);
  const int64_t size = p.keys * (p.depth + p.value_depth);
  const Scratch<T> terms(shares > 1 ? p.batch * p.heads * shares * size : 0);
  for_each_share<Head<T, S>>(p, shares, [&](Head<T, S>& head, Share share) {
    head.backward(share, args,
                  shares > 1 ? terms.data() + (share.head * shares + share.turn) * size : nullptr);
  });
  if (shares > 1) add_up_shares<T, S>(args, terms.data(), shares);
}

AttentionKernels table() { return {WEFT_STORED_KERNEL(forward), WEFT_STORED_KERNEL(backward)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(attention_kernels)
#endif
