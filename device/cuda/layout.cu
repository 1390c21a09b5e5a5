#include <weft/device/cuda/sort.h>
#include <weft/device/cuda/strided.h>
#include <weft/device/cuda/teams.h>

namespace weft::cuda {
namespace {

constexpr int per_thread = 4;

template <class From, class To>
WEFT_GLOBAL void copy_elements(const __grid_constant__ StridedWalk<2, per_thread> walk,
                               const From* from, To* to) {
  walk.visit([&](auto count, int64_t, const auto& offsets) {
    store(to + offsets[1], load<decltype(count)::value>(from + offsets[0], walk.step(0)),
          walk.step(1));
  });
}

void copy(const CopyArgs& args) {
  const StridedWalk<2, per_thread> walk(args.shape, {&args.from.strides, &args.to.strides});
  visit_dtype(args.from_dtype, [&]<class From>(From) {
    visit_dtype(args.to_dtype, [&]<class To>(To) {
      launch(copy_elements<From, To>, walk.grid(), walk, static_cast<const From*>(args.from.data),
             static_cast<To*>(args.to.data));
    });
  });
}

template <class S>
WEFT_GLOBAL void fill_elements(const __grid_constant__ StridedWalk<1, per_thread> walk,
                               FillArgs args) {
  walk.visit([&](auto count, int64_t position, const auto& offsets) {
    store(static_cast<S*>(args.to.data) + offsets[0],
          pack_of<double, decltype(count)::value>([&](int i) { return args.at(position + i); }),
          walk.step(0));
  });
}

void fill(const FillArgs& args) {
  const StridedWalk<1, per_thread> walk(args.shape, {&args.to.strides});
  visit_dtype(args.dtype, [&]<class S>(S) { launch(fill_elements<S>, walk.grid(), walk, args); });
}

/// A bad id gives a row of zeros. Rows with no elements still have their ids checked.
template <class S>
WEFT_GLOBAL void gather(RowIndexArgs args, int64_t per_row, FaultRecord* faults) {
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
    launch(gather<S>, thread_each(args.count * per_row), args, per_row, Gpu::active().faults());
  });
}

/// A block for each place in the sorted ids, of which the first of each id adds up all of that id's
/// rows. Its columns of threads share a long run, such as padding's.
template <class T>
WEFT_GLOBAL void add_runs(RowIndexArgs args, const int64_t* sorted) {
  const int64_t first = blockIdx.x;
  const int64_t id = args.ids[sorted[first]];
  if (id < 0 || id >= args.table_rows || (first > 0 && args.ids[sorted[first - 1]] == id)) return;
  const int64_t end =
      partition_point(first, args.count, [&](int64_t at) { return args.ids[sorted[at]] == id; });
  for (int64_t base = int64_t{blockIdx.y} * blockDim.x; base < args.width;
       base += int64_t{gridDim.y} * blockDim.x) {
    const int64_t column = base + threadIdx.x;
    T sum = 0;
    const int64_t own_end = column < args.width ? end : first;
#pragma unroll 8
    for (int64_t at = first + threadIdx.y; at < own_end; at += blockDim.y)
      sum += read_one<T>(args.from, sorted[at] * args.width + column);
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
  launch(add_runs<T>, {args.count, dim3(columns, 4), 0, layers}, args, sorted.items());
}

}  // namespace

LayoutKernels layout_kernels() {
  return {copy, fill, gather_rows, WEFT_BY_COMPUTE(scatter_add_rows)};
}

}  // namespace weft::cuda
