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

  void forward(int64_t index, const AttentionArgs& args) {
    start(index);
    const Matrix<T> y = output(args.y, p_.queries, p_.value_depth);
    for_each_tile([&] {
      TileProduct<T>{count_, p_.value_depth, visible_, probabilities().transposed(), v_, of_tile(y)}
          .run();
    });
    finish(y, args.y, p_.queries, p_.value_depth);
  }

  void backward(int64_t index, const AttentionBackwardArgs& args) {
    start(index);
    const Matrix<const T> all_dy = input(args.dy, p_.queries, p_.value_depth);
    const Matrix<T> dq = output(args.dq, p_.queries, p_.depth);
    const Matrix<T> dk = output(args.dk, p_.keys, p_.depth);
    const Matrix<T> dv = output(args.dv, p_.keys, p_.value_depth);
    for_each_tile([&] {
      const Matrix<const T> dy = of_tile(all_dy);
      const bool add = first_ > 0;
      for (int64_t key = visible_; !add && key < p_.keys; ++key) {
        std::fill_n(dk.row(key), p_.depth, T(0));
        std::fill_n(dv.row(key), p_.value_depth, T(0));
      }
      TileProduct<T>{visible_, p_.value_depth, count_, probabilities(), dy, dv, add}.run();

      const Matrix<T> ds = score_gradients();
      multiply_by_tile(v_, dy, p_.value_depth, ds);
      through_softmax(ds);
      if (args.dmask != nullptr) {
        T* dmask = as<T>(args.dmask, (index * p_.queries + first_) * p_.keys);
        transpose_matrix<T>(visible_, count_, ds, {dmask, p_.keys});
      }
      scale(ds);
      TileProduct<T>{count_, p_.depth, visible_, ds.transposed(), k_, of_tile(dq)}.run();
      TileProduct<T>{visible_, p_.depth, count_, ds, of_tile(q_), dk, add}.run();
    });
    finish(dq, args.dq, p_.queries, p_.depth);
    finish(dk, args.dk, p_.keys, p_.depth);
    finish(dv, args.dv, p_.keys, p_.value_depth);
  }

 private:
  void start(int64_t index) {
    batch_ = index / p_.heads;
    head_ = index % p_.heads;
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

  void finish(Matrix<T> result, const StridedOutput& tensor, int64_t rows, int64_t columns) const {
    if constexpr (is_staged) convert_matrix(rows, columns, result, of_head(tensor));
  }

  /// Calls `body` with each tile's probabilities ready; once even if there are no queries.
  template <class Body>
  void for_each_tile(const Body& body) {
    const int64_t length = p_.key_lengths != nullptr ? p_.key_lengths[batch_] : p_.keys;
    if (length < 0 || length > p_.keys)
      throw_fault({Fault::Kind::KeyLength, nullptr, batch_, length, p_.keys});
    for (first_ = 0; first_ == 0 || first_ < p_.queries; first_ += tile_queries) {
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

  /// How many keys the causal mask leaves the tile's first query.
  int64_t seen_by_first() const { return first_ + 1 + p_.keys - p_.queries; }

  Matrix<T> probabilities() const { return {scratch_.data(), width_}; }
  Matrix<T> score_gradients() const { return {scratch_.data() + p_.keys * tile_queries, width_}; }

  template <class Strided>
  auto of_head(const Strided& tensor) const {
    const Strides& strides = tensor.strides;
    auto* first = as<S>(tensor.data, batch_ * strides[0] + head_ * strides[1]);
    return Matrix<std::remove_pointer_t<decltype(first)>>{first, strides[2], strides[3]};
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
  int64_t batch_ = 0, head_ = 0;
  int64_t first_ = 0, count_ = 0;  // the tile's queries
  int64_t width_ = 0;              // count_, rounded up to whole vectors
  int64_t visible_ = 0;            // the keys that any of them sees
};

template <class Worker, class Args>
void for_each_head(const Args& args, void (Worker::*pass)(int64_t, const Args&)) {
  const AttentionProblem& problem = args.problem;
  const int64_t cost = (problem.queries / 4 + 4) * problem.keys * problem.depth;
  parallel_for(problem.batch * problem.heads, cost, [&](Range heads) {
    Worker head(problem);
    for (int64_t index = heads.begin; index < heads.end; ++index) (head.*pass)(index, args);
  });
}

template <class T, class S>
void forward(const AttentionArgs& args) {
  for_each_head(args, &Head<T, S>::forward);
}

template <class T, class S>
void backward(const AttentionBackwardArgs& args) {
  for_each_head(args, &Head<T, S>::backward);
}

AttentionKernels table() { return {WEFT_STORED_KERNEL(forward), WEFT_STORED_KERNEL(backward)}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(attention_kernels)
#endif
