// The two ways to put rows of classes into vectors. The softmax and loss kernels are written once,
// against what both offer. What is worked out for a row comes back in every lane that belongs to
// it.
#if defined(WEFT_ROW_GROUPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_ROW_GROUPS_INL
#undef WEFT_ROW_GROUPS_INL
#else
#define WEFT_ROW_GROUPS_INL
#endif

#include <weft/device/cpu/simd-inl.h>

#include <utility>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Memory that will soon be read or written, with the bytes from one vector to the next and from
/// one group to the next.
struct Upcoming {
  const std::byte* start = nullptr;
  int64_t step = 0, group_step = 0;

  HWY_INLINE Upcoming of_group(int64_t index) const { return {start + index * group_step, step}; }
  HWY_INLINE void fetch(int64_t vector) const {
    if (start != nullptr) __builtin_prefetch(start + vector * step, 0, 2);
  }
};

/// The last row's result, on its way from the cache to memory.
template <class T>
struct Outgoing {
  const T* from = nullptr;
  T* to = nullptr;  ///< aligned
  int64_t vectors = 0;

  HWY_INLINE void send(int64_t vector) const {
    const int64_t at = vector * Vec<T>::lanes;
    if (vector < vectors) hn::Stream(load_vector(from + at).raw, hn::ScalableTag<T>(), to + at);
  }
};

template <class T>
struct GroupBase {
  int64_t classes;
  int64_t first_row, rows;
  const T* inputs[2];
  Upcoming upcoming[3];  ///< for the inputs and the destination
  int64_t index;         ///< within its tile
  T* output;             ///< may be the first input
  T* spare[2];

  int64_t step;  ///< from one class to the next, in every array
  Outgoing<T>* outgoing;

  /// Moves on to the next group of a tile, which holds `width` rows and is `stride` elements along.
  HWY_INLINE void next(int64_t width, int64_t stride) {
    first_row += width;
    for (const T*& input : inputs) input += input != nullptr ? stride : 0;
    output += output != nullptr ? stride : 0;
    ++index;
  }
};

/// One row, with the lanes along its classes.
template <class T>
struct OneRow : GroupBase<T> {
  using V = Vec<T>;
  static constexpr int64_t width = 1;
  using GroupBase<T>::classes, GroupBase<T>::first_row;

  template <class Term>
  HWY_INLINE V sum(const Term& term) const {
    return sum_over<T>(classes, term);
  }
  HWY_INLINE V largest(const T* array) const { return max_over(array, classes); }

  HWY_INLINE Mask<T> all_equal(const T* array, double value) const {
    const typename V::Tag tag;
    WholeLanes<T> lanes{0};
    while (lanes.at + V::lanes <= classes && hn::AllTrue(tag, lanes.load(array) == V(value)))
      lanes.at += V::lanes;
    const bool all = std::all_of(array + lanes.at, array + classes,
                                 [&](T x) { return x == static_cast<T>(value); });
    return hn::FirstN(tag, all ? V::lanes : 0);
  }

  template <class Value>
  HWY_INLINE void write(const Value& value) const {
    T* to = this->output;
    for_lanes<T>(classes, [&](auto lanes) WEFT_INLINED { lanes.store(to, value(lanes)); });
  }

  template <class Lanes>
  static HWY_INLINE int64_t ordinal(Lanes lanes) {
    return static_cast<std::uint64_t>(lanes.at) / V::lanes;
  }
  template <class Lanes>
  HWY_INLINE V per_class(Lanes lanes, const T* values) const {
    return lanes.load(values);
  }
  HWY_INLINE V per_row(const T* values) const { return V(values[first_row]); }
  HWY_INLINE void store_per_row(T* values, V value) const { values[first_row] = first_lane(value); }
};

/// A row in each lane. Nothing is summed across lanes, which makes this the faster way for short
/// rows, and for rows whose classes lie apart in memory.
template <class T>
struct RowPerLane : GroupBase<T> {
  using V = Vec<T>;
  static constexpr int64_t width = V::lanes;
  using GroupBase<T>::classes, GroupBase<T>::first_row, GroupBase<T>::rows, GroupBase<T>::step;

  struct OneClass : WholeLanes<T> {
    int64_t category;
  };
  HWY_INLINE OneClass at(int64_t category) const { return {{category * step}, category}; }

  template <class Term>
  HWY_INLINE V sum(const Term& term) const {
    constexpr int64_t block = 256;  // so that the rounding error grows slowly with the count
    V total;
    for (int64_t first = 0; first < classes; first += block) {
      V part;
      const int64_t last = std::min(first + block, classes);
      for (int64_t c = first; c < last; ++c) part = part + term(at(c));
      total = total + part;
    }
    return total;
  }

  HWY_INLINE V largest(const T* array) const {
    V result(-infinity);
    for (int64_t c = 0; c < classes; ++c) result = max(result, at(c).load(array));
    return result;
  }

  HWY_INLINE Mask<T> all_equal(const T* array, double value) const {
    const typename V::Tag tag;
    Mask<T> all = hn::FirstN(tag, rows);
    for (int64_t c = 0; c < classes && !hn::AllFalse(tag, all); ++c) {
      all = hn::And(all, at(c).load(array) == V(value));
    }
    return all;
  }

  template <class Value>
  HWY_INLINE void write(const Value& value) const {
    T* to = this->output;
    const int64_t count = classes;
    for (OneClass lanes = at(0); lanes.category < count; ++lanes.category, lanes.at += step)
      lanes.store(to, value(lanes));
  }

  static HWY_INLINE int64_t ordinal(OneClass lanes) { return lanes.category; }
  HWY_INLINE V per_class(OneClass lanes, const T* values) const {
    return V(values[lanes.category]);
  }
  HWY_INLINE V per_row(const T* values) const {
    return PartialLanes<T>{first_row, rows}.load(values);
  }
  HWY_INLINE void store_per_row(T* values, V value) const {
    PartialLanes<T>{first_row, rows}.store(values, value);
  }
};

/// Wraps the body of a pass over a group, which then keeps memory busy with other rows: it fetches
/// what comes next, and sends the last result on its way. A busy chip drops some requests to fetch,
/// so it pays to make them in each pass.
template <class T, template <class> class Group, class Body>
HWY_INLINE auto with_traffic(const Group<T>& group, const Body& body, bool fetches_first = true) {
  const auto upcoming = [&](int operand) { return group.upcoming[operand].of_group(group.index); };
  return [body, first = fetches_first ? upcoming(0) : Upcoming{}, second = upcoming(1),
          third = upcoming(2), outgoing = std::exchange(*group.outgoing, {})](auto lanes)
             WEFT_INLINED {
               const int64_t vector = Group<T>::ordinal(lanes);
               first.fetch(vector);
               second.fetch(vector);
               third.fetch(vector);
               if constexpr (Group<T>::width == 1) outgoing.send(vector);
               return body(lanes);
             };
}

/// Each row's shift, and the sum of its exponentials.
template <class T>
struct Exponentials {
  Vec<T> shift, total;
};

/// Takes the first input as logits, and keeps their exponentials in `kept` unless that is null.
template <class T, template <class> class Group>
HWY_INLINE Exponentials<T> exponentiate(const Group<T>& group, std::type_identity_t<T>* kept) {
  const T* x = group.inputs[0];
  const Vec<T> shift = softmax_shift(group.largest(x));
  // With a second input this pass has traffic enough, and later ones fetch the next row.
  const bool fetches_first = group.inputs[1] == nullptr;
  const Vec<T> total = group.sum(with_traffic(
      group,
      [&](auto lanes) WEFT_INLINED {
        const Vec<T> e = exp_nonpositive(lanes.load(x) - shift);
        if (kept != nullptr) lanes.store(kept, e);
        return e;
      },
      fetches_first));
  return {shift, total};
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
