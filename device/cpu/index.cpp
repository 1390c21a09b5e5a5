#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/index.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/simd-inl.h>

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
        std::copy_n(as<S>(args.from, id * args.width), args.width, as<S>(args.to, i * args.width));
      }
    });
  });
}

template <class T>
void scatter_add_rows(const RowIndexArgs& args) {
  // Each table row belongs to one thread: no atomics, and the same order of sums every time.
  const int64_t parts = parts_for(args.count, args.width);
  for_each_part(parts, [=](int64_t part) {
    for (int64_t i = 0; i < args.count; ++i) {
      const int64_t id = checked(args.ids[i], args.table_rows, Fault::Kind::Index, args.op, i);
      if (id % parts != part) continue;
      const bool sparse = args.sources != nullptr;
      const int64_t source =
          sparse ? checked(args.sources[i], args.source_rows, Fault::Kind::Index, args.op, i) : i;
      const Vec<T> weight(sparse ? as<T>(args.weights)[i] : 1);
      const T* from = as<T>(args.from, source * args.width);
      T* to = as<T>(args.to, id * args.width);
      for_lanes<T>(args.width, [&](auto lanes) WEFT_INLINED {
        lanes.store(to, fma(weight, lanes.load(from), lanes.load(to)));
      });
    }
  });
}

/// Calls `body(outer, count, inner, id)` for each index. Each line of the table is one thread's.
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
    const auto visit = [&](int64_t o, int64_t c, int64_t i) WEFT_INLINED {
      const int64_t id = *as<int64_t>(args.ids.data, o * steps[0] + c * steps[1] + i * steps[2]);
      body(o, c, i,
           checked(id, args.size, Fault::Kind::AxisIndex, args.op,
                   (o * args.count + c) * args.inner + i));
    };
    for (int64_t o = outers.begin; o < outers.end; ++o) {
      if (args.inner == 1) {
        for (int64_t c = 0; c < args.count; ++c) visit(o, c, 0);
        continue;
      }
      for (int64_t c = 0; c < args.count; ++c) {
        for (int64_t i = inners.begin; i < inners.end; ++i) visit(o, c, i);
      }
    }
  });
}

void gather(const AxisIndexArgs& args) {
  visit_dtype(args.dtype, [&]<class S>(S) {
    for_each_index(args, [args](int64_t o, int64_t c, int64_t i, int64_t id) WEFT_INLINED {
      const Strides& steps = args.from.strides;
      *as<S>(args.to, (o * args.count + c) * args.inner + i) =
          *as<S>(args.from.data, o * steps[0] + id * steps[1] + i * steps[2]);
    });
  });
}

template <class T>
void scatter_add(const AxisIndexArgs& args) {
  for_each_index(args, [args](int64_t o, int64_t c, int64_t i, int64_t id) WEFT_INLINED {
    const Strides& steps = args.from.strides;
    T& sum = *as<T>(args.to, (o * args.size + id) * args.inner + i);
    sum = wrapping_add(sum, *as<T>(args.from.data, o * steps[0] + c * steps[1] + i * steps[2]));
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
