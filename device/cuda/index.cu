#include <weft/device/cuda/sort.h>

namespace weft::cuda {
namespace {

/// A bad id gives a row of zeros. Rows with no elements still have their ids checked.
template <class S>
WEFT_GLOBAL void copy_rows(RowIndexArgs args, int64_t per_row, FaultRecord* faults) {
  await_earlier_kernels();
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

/// What entry `i` adds to N columns of its row.
template <class T, int N>
WEFT_DEVICE Pack<T, N> row_term(const RowIndexArgs& args, int64_t i, int64_t column,
                                FaultRecord* faults) {
  if (args.sources == nullptr) return read<T, N>(args.from, i * args.width + column);
  const int64_t source = args.sources[i];
  if (source < 0 || source >= args.source_rows) {
    report(faults, {Fault::Kind::Index, args.op, i, source, args.source_rows});
    return {};
  }
  const auto row = read<T, N>(args.from, source * args.width + column);
  return pack_of<T, N>([&](int k) { return read_one<T>(args.weights, i) * row[k]; });
}

/// The sorted ids are cut into pieces of this many, so that threads share a long run of one id.
constexpr int64_t piece_length = 32;

/// Threads lie along the columns, and add up a run as far as its piece goes. The first launch takes
/// the runs that go on from an earlier piece, and leaves their sums in `carried`, a row for each
/// piece. The second takes each run's start, and adds to the table.
template <class T>
WEFT_GLOBAL void add_runs(RowIndexArgs args, const int64_t* sorted, T* carried, bool takes_starts,
                          int64_t per_row, FaultRecord* faults) {
  await_earlier_kernels();
  const int64_t first = thread_index() / per_row * (takes_starts ? 1 : piece_length);
  if (first >= args.count) return;
  const int64_t id = args.ids[sorted[first]];
  if (id < 0 || id >= args.table_rows)
    return report(faults, {Fault::Kind::Index, args.op, sorted[first], id, args.table_rows});
  const auto is_in_run = [&](int64_t at) { return at < args.count && args.ids[sorted[at]] == id; };
  if (takes_starts == (first > 0 && is_in_run(first - 1))) return;
  const int64_t piece = first / piece_length;
  const int64_t end = is_in_run(first + 1)
                          ? partition_point(first + 2, (piece + 1) * piece_length, is_in_run)
                          : first + 1;
  const int64_t end_piece =
      takes_starts && is_in_run((piece + 1) * piece_length)
          ? partition_point(piece + 2, ceil_div(args.count, piece_length),
                            [&](int64_t later) { return is_in_run(later * piece_length); })
          : 0;
  whole_or_singly<pack_size<T>>(
      thread_index() % per_row * pack_size<T>, args.width, [&](auto count, int64_t column) {
        constexpr int n = decltype(count)::value;
        Pack<T, n> sum{};
        const auto add = [&](Pack<T, n> term) { unrolled<n>([&](int i) { sum[i] += term[i]; }); };
        for (int64_t at = first; at < std::min(end, (piece + 1) * piece_length); ++at)
          add(row_term<T, n>(args, sorted[at], column, faults));
#pragma unroll 4
        for (int64_t later = piece + 1; later < end_piece; ++later)
          add(read<T, n>(carried, later * args.width + column));
        write<T>(takes_starts ? Output{args.to, true} : Output{carried},
                 (takes_starts ? id : piece) * args.width + column, sum);
      });
}

template <class T>
void scatter_add_rows(const RowIndexArgs& args) {
  const Sorted sorted(args.count, args.count, ByKey{args.ids});
  const int64_t pieces = ceil_div(args.count, piece_length);
  const int64_t per_row = std::max<int64_t>(ceil_div(args.width, pack_size<T>), 1);
  const Scratch<T> carried(pieces * args.width);
  for (const bool takes_starts : {false, true}) {
    launch(add_runs<T>, thread_each((takes_starts ? args.count : pieces) * per_row), args,
           sorted.items(), carried.data(), takes_starts, per_row, Gpu::active().faults());
  }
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
  await_earlier_kernels();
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
  await_earlier_kernels();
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
  await_earlier_kernels();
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
  await_earlier_kernels();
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
