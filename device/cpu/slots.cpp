#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/slots.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>

#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// One thread's work on one row after another. It reads each slot from front to back.
template <class T, class S>
class SlotRow {
  using V = Vec<T>;
  static constexpr int together = 4;

 public:
  explicit SlotRow(const SlotAttentionArgs& args)
      : args_(args),
        width_(args.heads * args.depth),
        head_step_(round_up(args.keys, V::lanes)),
        scratch_(args.heads * head_step_ + width_) {}

  void attend(int64_t row) {
    places_ = args_.places + row * args_.keys;
    int64_t keys = args_.keys;
    while (keys > 0 && places_[keys - 1] < 0) --keys;
    const S* q = as<S>(args_.q, row * width_);
    int64_t key = 0;
    for (; key + together <= keys; key += together) score<together>(q, key);
    for (; key < keys; ++key) score<1>(q, key);
    for (int64_t head = 0; head < args_.heads; ++head) softmax(scores(head), keys);

    std::fill_n(sums(), width_, T(0));
    for (key = 0; key + together <= keys; key += together) add_values<together>(key);
    for (; key < keys; ++key) add_values<1>(key);
    S* y = as<S>(args_.y, row * width_);
    for_lanes<T>(width_, [&](auto lanes) WEFT_INLINED { lanes.store(y, lanes.load(sums())); });
  }

 private:
  T* scores(int64_t head) const { return scratch_.data() + head * head_step_; }
  T* sums() const { return scores(args_.heads); }

  template <int Keys>
  HWY_INLINE void score(const S* q, int64_t first) const {
    const int64_t depth = args_.depth;
    const S* k[Keys];
    for (int i = 0; i < Keys; ++i) k[i] = as<S>(args_.k, places_[first + i] * width_);
    for (int64_t head = 0; head < args_.heads; ++head) {
      V dots[Keys];
      for_lanes<T>(head * depth, (head + 1) * depth, [&](auto lanes) WEFT_INLINED {
        const V query = lanes.load(q);
        for (int i = 0; i < Keys; ++i) dots[i] = fma(query, lanes.load(k[i]), dots[i]);
      });
      for (int i = 0; i < Keys; ++i) scores(head)[first + i] = first_lane(sum_of_lanes(dots[i]));
    }
  }

  /// In whole vectors, for which a head's scores have room.
  HWY_INLINE void softmax(T* x, int64_t keys) const {
    const V scale(args_.scale);
    const V shift = softmax_shift(max_over(x, keys) * scale);
    const V factor = softmax_scale(sum_over<T>(keys, [&](auto lanes) WEFT_INLINED {
      const V e = exp_nonpositive(lanes.only(lanes.load(x) * scale - shift, 0));
      store_vector(x + lanes.at, e);
      return e;
    }));
    for (int64_t at = 0; at < keys; at += V::lanes)
      store_vector(x + at, load_vector(x + at) * factor);
  }

  template <int Keys>
  HWY_INLINE void add_values(int64_t first) const {
    const int64_t depth = args_.depth;
    T* total = sums();
    const S* v[Keys];
    for (int i = 0; i < Keys; ++i) v[i] = as<S>(args_.v, places_[first + i] * width_);
    for (int64_t head = 0; head < args_.heads; ++head) {
      V shares[Keys];
      for (int i = 0; i < Keys; ++i) shares[i] = V(scores(head)[first + i]);
      for_lanes<T>(head * depth, (head + 1) * depth, [&](auto lanes) WEFT_INLINED {
        V sum = lanes.load(total);
        for (int i = 0; i < Keys; ++i) sum = fma(shares[i], lanes.load(v[i]), sum);
        lanes.store(total, sum);
      });
    }
  }

  const SlotAttentionArgs& args_;
  int64_t width_, head_step_;
  Scratch<T> scratch_;
  const int64_t* places_ = nullptr;
};

template <class T, class S>
void attend(const SlotAttentionArgs& args) {
  parallel_for(args.rows, 2 * (args.keys + 4) * args.heads * args.depth, [&](Range rows) {
    SlotRow<T, S> each(args);
    for (int64_t row = rows.begin; row < rows.end; ++row) each.attend(row);
  });
}

void fill(const FillSlotsArgs& args) {
  const int64_t bytes = args.width * size_of(args.dtype);
  parallel_for(args.rows, 4 * args.width, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      std::memcpy(as<char>(args.to, args.places[row] * bytes), as<char>(args.from, row * bytes),
                  bytes);
    }
  });
}

SlotKernels table() { return {WEFT_STORED_KERNEL(attend), fill}; }

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(slots_kernels)
#endif
