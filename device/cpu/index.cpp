#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/index.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/convert-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE int64_t checked(int64_t id, int64_t limit, Fault::Kind kind, const char* op,
                           int64_t place) {
  if (HWY_UNLIKELY(id < 0 || id >= limit)) throw_fault({kind, op, place, id, limit});
  return id;
}

void gather_rows(const RowIndexArgs& args) {
  visit_dtype(args.dtype, [&]<class S>(S) {
    parallel_for(args.count, args.width + 4, [=](Range rows) {
      for (int64_t i = rows.begin; i < rows.end; ++i) {
        const int64_t id = checked(args.ids[i], args.table_rows, Fault::Kind::Index, args.op, i);
        convert_run(as<S>(args.from, id * args.width), 1, as<S>(args.to, i * args.width), 1,
                    args.width);
      }
    });
  });
}

/// Adds N terms, from `first` on, to the one row that they all name.
template <int N, class T>
HWY_INLINE void add_terms(const RowIndexArgs& args, int64_t first, T* to) {
  const T* from[N];
  Vec<T> weights[N];
  for (int64_t n = 0, i = first; n < N; ++n, ++i) {
    const bool sparse = args.sources != nullptr;
    const int64_t source =
        sparse ? checked(args.sources[i], args.source_rows, Fault::Kind::Index, args.op, i) : i;
    from[n] = as<T>(args.from, source * args.width);
    weights[n] = Vec<T>(sparse ? as<T>(args.weights)[i] : 1);
  }
  for_lanes<T>(args.width, [&](auto lanes) WEFT_INLINED {
    Vec<T> sum = lanes.load(to);
    for (int n = 0; n < N; ++n) sum = fma(weights[n], lanes.load(from[n]), sum);
    lanes.store(to, sum);
  });
}

template <class T>
void scatter_add_rows(const RowIndexArgs& args) {
  // Each table row belongs to one thread: no atomics, and the same order of sums every time.
  const int64_t parts = parts_for(args.count, args.width);
  for_each_part(parts, [=](int64_t part) {
    constexpr int together = 4;
    for (int64_t i = 0; i < args.count; ++i) {
      const int64_t id = checked(args.ids[i], args.table_rows, Fault::Kind::Index, args.op, i);
      if (id % parts != part) continue;
      T* to = as<T>(args.to, id * args.width);
      if (i + together <= args.count &&
          std::count(args.ids + i, args.ids + i + together, id) == together) {
        add_terms<together>(args, i, to);
        i += together - 1;
      } else {
        add_terms<1>(args, i, to);
      }
    }
  });
}

/// Calls `body(outer, count, inner, id, length)` for each run of equal indices along `inner`. Each
/// line of the table is one thread's.
template <class Body>
HWY_INLINE void for_each_index(const AxisIndexArgs& given, const Body& given_body) {
  const bool by_outer = given.outer >= given.inner;
  const int64_t pieces = by_outer ? given.outer : given.inner;
  if (pieces == 0) return;
  parallel_for(pieces, 4 * given.count * (by_outer ? given.inner : given.outer), [&](Range piece) {
    const AxisIndexArgs args = given;  // copies stay in registers
    const Body body = given_body;
    const Range outers = by_outer ? piece : Range{0, args.outer};
    const Range inners = by_outer ? Range{0, args.inner} : piece;
    const Strides& steps = args.ids.strides;
    const auto id_at = [&](int64_t o, int64_t c, int64_t i) WEFT_INLINED {
      const int64_t id = *as<int64_t>(args.ids.data, o * steps[0] + c * steps[1] + i * steps[2]);
      return checked(id, args.size, Fault::Kind::AxisIndex, args.op, args.place_of(o, c, i));
    };
    for (int64_t o = outers.begin; o < outers.end; ++o) {
      if (args.inner == 1) {
        for (int64_t c = 0; c < args.count; ++c) body(o, c, 0, id_at(o, c, 0), 1);
        continue;
      }
      for (int64_t c = 0; c < args.count && inners.size() > 0; ++c) {
        if (steps[2] == 0) {
          body(o, c, inners.begin, id_at(o, c, 0), inners.size());
        } else {
          for (int64_t i = inners.begin; i < inners.end; ++i) body(o, c, i, id_at(o, c, i), 1);
        }
      }
    }
  });
}

void gather(const AxisIndexArgs& args) {
  visit_dtype(args.dtype, [&]<class S>(S) {
    for_each_index(
        args, [args](int64_t o, int64_t c, int64_t i, int64_t id, int64_t length) WEFT_INLINED {
          const Strides& steps = args.from.strides;
          const S* from = as<S>(args.from.data, o * steps[0] + id * steps[1] + i * steps[2]);
          S* to = as<S>(args.to, (o * args.count + c) * args.inner + i);
          if (length == 1) return void(*to = *from);
          convert_run(from, steps[2], to, 1, length);
        });
  });
}

template <class T>
void scatter_add(const AxisIndexArgs& args) {
  for_each_index(
      args, [args](int64_t o, int64_t c, int64_t i, int64_t id, int64_t length) WEFT_INLINED {
        const Strides& steps = args.from.strides;
        const T* from = as<T>(args.from.data, o * steps[0] + c * steps[1] + i * steps[2]);
        T* sums = as<T>(args.to, (o * args.size + id) * args.inner + i);
        const int64_t step = steps[2];
        if (length == 1) return void(*sums = wrapping_add(*sums, *from));
        for_lanes<T>(length, [&](auto lanes) WEFT_INLINED {
          lanes.store(sums, lanes.load(sums) + load_strided(lanes, from, step));
        });
      });
}

void require(const RequireArgs& args) {
  if (!*args.flag) throw_fault({Fault::Kind::Unmet, args.message});
}

IndexKernels table() {
  return {gather_rows, WEFT_KERNEL(scatter_add_rows), gather, WEFT_NUMBER_KERNEL(scatter_add),
          require};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(index_kernels)
#endif
