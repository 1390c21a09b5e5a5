#include <weft/device/cuda/sort.h>
#include <weft/device/cuda/teams.h>

namespace weft::cuda {
namespace {

/// A bad id gives a row of zeros. Rows with no elements still have their ids checked.
template <class S>
WEFT_GLOBAL void copy_rows(RowIndexArgs args, int64_t per_row, FaultRecord* faults) {
  const int64_t place = thread_index() / per_row;
  if (place >= args.count) return;
  const int64_t first = thread_index() % per_row * pack_size<S>;
  const int64_t id = args.ids[place];
  const bool known = id >= 0 && id < args.table_rows;
  if (!known && first == 0)
    report(faults, {Fault::Kind::Index, args.op, place, id, args.table_rows});
  whole_or_singly<pack_size<S>>(first, args.width, [&](auto count, int64_t column) {
    constexpr int n = decltype(count)::value;
    store(static_cast<S*>(args.to) + place * args.width + column,
          known ? load<n>(static_cast<const S*>(args.from) + id * args.width + column)
                : Pack<S, n>{});
  });
}

void gather_rows(const RowIndexArgs& args) {
  visit_dtype(args.dtype, [&]<class S>(S) {
    const int64_t per_row = std::max<int64_t>(ceil_div(args.width, pack_size<S>), 1);
    launch(copy_rows<S>, thread_each(args.count * per_row), args, per_row, Gpu::active().faults());
  });
}

/// What entry `i` adds to a column of its row.
template <class T>
WEFT_DEVICE T row_term(const RowIndexArgs& args, int64_t i, int64_t column, FaultRecord* faults) {
  if (args.sources == nullptr) return read_one<T>(args.from, i * args.width + column);
  const int64_t source = args.sources[i];
  if (source >= 0 && source < args.source_rows)
    return read_one<T>(args.weights, i) * read_one<T>(args.from, source * args.width + column);
  report(faults, {Fault::Kind::Index, args.op, i, source, args.source_rows});
  return 0;
}

/// A block for each place in the sorted ids, of which the first of each id adds up all of that id's
/// rows. Its columns of threads share a long run, such as padding's.
template <class T>
WEFT_GLOBAL void add_runs(RowIndexArgs args, const int64_t* sorted, FaultRecord* faults) {
  const int64_t first = blockIdx.x;
  const int64_t id = args.ids[sorted[first]];
  if (id < 0 || id >= args.table_rows)
    return report(faults, {Fault::Kind::Index, args.op, sorted[first], id, args.table_rows});
  if (first > 0 && args.ids[sorted[first - 1]] == id) return;
  const int64_t end =
      partition_point(first, args.count, [&](int64_t at) { return args.ids[sorted[at]] == id; });
  for (int64_t base = int64_t{blockIdx.y} * blockDim.x; base < args.width;
       base += int64_t{gridDim.y} * blockDim.x) {
    const int64_t column = base + threadIdx.x;
    T sum = 0;
    const int64_t own_end = column < args.width ? end : first;
#pragma unroll 8
    for (int64_t at = first + threadIdx.y; at < own_end; at += blockDim.y)
      sum += row_term<T>(args, sorted[at], column, faults);
    if (end - first > 1) sum = AcrossRows<T>::reduce(sum, [](T a, T b) { return a + b; });
    if (threadIdx.y == 0 && column < args.width)
      write_one<T>({args.to, true}, id * args.width + column, sum);
  }
}

template <class T>
void scatter_add_rows(const RowIndexArgs& args) {
  const Sorted sorted(args.count, args.count, ByKey{args.ids});
  const int columns = power_of_two(args.width, 1, 2 * warp_size);
  const int layers = power_of_two(args.width / columns, 1, 8);
  launch(add_runs<T>, {args.count, dim3(columns, 4), 0, layers}, args, sorted.items(),
         Gpu::active().faults());
}

/// One of the ids of an AxisIndexArgs, by its row-major position.
struct Place {
  int64_t outer, count, inner;

  WEFT_DEVICE Place(const AxisIndexArgs& args, int64_t position)
      : outer(position / args.inner / args.count),
        count(position / args.inner % args.count),
        inner(position % args.inner) {}

  template <class S>
  WEFT_DEVICE S in(const StridedInput& tensor, int64_t middle) const {
    const Strides& steps = tensor.strides;
    return static_cast<const S*>(
        tensor.data)[outer * steps[0] + middle * steps[1] + inner * steps[2]];
  }

  /// -1 if it is out of range.
  WEFT_DEVICE int64_t id(const AxisIndexArgs& args, FaultRecord* faults) const {
    const auto value = in<int64_t>(args.ids, count);
    if (value >= 0 && value < args.size) return value;
    report(faults,
           {Fault::Kind::AxisIndex, args.op, args.place_of(outer, count, inner), value, args.size});
    return -1;
  }
};

constexpr int64_t id_count(const AxisIndexArgs& args) {
  return args.outer * args.count * args.inner;
}

template <class S>
WEFT_GLOBAL void copy_elements(const __grid_constant__ AxisIndexArgs args, FaultRecord* faults) {
  if (thread_index() >= id_count(args)) return;
  const Place place(args, thread_index());
  const int64_t id = place.id(args, faults);
  static_cast<S*>(args.to)[thread_index()] = id >= 0 ? place.in<S>(args.from, id) : S{};
}

void gather(const AxisIndexArgs& args) {
  visit_dtype(args.dtype, [&]<class S>(S) {
    launch(copy_elements<S>, thread_each(id_count(args)), args, Gpu::active().faults());
  });
}

WEFT_GLOBAL void find_targets(const __grid_constant__ AxisIndexArgs args, int64_t* targets,
                              FaultRecord* faults) {
  if (thread_index() >= id_count(args)) return;
  const Place place(args, thread_index());
  const int64_t id = place.id(args, faults);
  targets[thread_index()] =
      id >= 0 ? (place.outer * args.size + id) * args.inner + place.inner : -1;
}

/// The thread at the first of each target's entries adds them all up.
template <class T>
WEFT_GLOBAL void add_elements(const __grid_constant__ AxisIndexArgs args, const int64_t* targets,
                              const int64_t* sorted) {
  const int64_t first = thread_index();
  if (first >= id_count(args)) return;
  const int64_t target = targets[sorted[first]];
  if (target < 0 || (first > 0 && targets[sorted[first - 1]] == target)) return;
  T sum = static_cast<T*>(args.to)[target];
  for (int64_t at = first; at < id_count(args) && targets[sorted[at]] == target; ++at) {
    const Place place(args, sorted[at]);
    sum = wrapping_add(sum, place.in<T>(args.from, place.count));
  }
  static_cast<T*>(args.to)[target] = sum;
}

template <class T>
void scatter_add(const AxisIndexArgs& args) {
  const int64_t count = id_count(args);
  const Scratch<int64_t> targets(count);
  launch(find_targets, thread_each(count), args, targets.data(), Gpu::active().faults());
  const Sorted sorted(count, args.count * args.inner, ByKey{targets.data()});
  launch(add_elements<T>, thread_each(count), args, targets.data(), sorted.items());
}

WEFT_GLOBAL void check_flag(RequireArgs args, FaultRecord* faults) {
  if (!*args.flag) report(faults, {Fault::Kind::Unmet, args.message});
}

void require(const RequireArgs& args) {
  launch(check_flag, {1, dim3(1)}, args, Gpu::active().faults());
}

}  // namespace

IndexKernels index_kernels() {
  return {gather_rows, WEFT_BY_COMPUTE(scatter_add_rows), gather, WEFT_BY_NUMBER(scatter_add),
          require};
}

}  // namespace weft::cuda
