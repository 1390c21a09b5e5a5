#include <weft/device/cuda/folds.h>
#include <weft/device/cuda/gold_entries.h>

namespace weft::cuda {
namespace {

/// Each entry's row times the classes, plus its class. A bad entry's comes after all rows.
WEFT_GLOBAL void entry_keys(const __grid_constant__ SortEntriesArgs args, int64_t* keys,
                            FaultRecord* faults) {
  await_earlier_kernels();
  const int64_t index = thread_index();
  if (index >= args.count) return;
  const Shape& shape = args.shape;
  const int64_t* coordinate = args.coordinates + index * shape.rank();
  const std::optional<int64_t> key = entry_key(shape, args.layout, coordinate);
  keys[index] = key.value_or(INT64_MAX);
  if (key) return;
  Shape given = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) given[axis] = coordinate[axis];
  report(faults, {Fault::Kind::Coordinate, args.op, index, 0, 0, given, shape});
}

/// The first entry of a class gets the sum of its values, and the others stay, with 0.
template <class T>
WEFT_GLOBAL void arrange_entries(SortEntriesArgs args, const int64_t* keys, const int64_t* sorted) {
  await_earlier_kernels();
  const int64_t index = thread_index();
  const int64_t classes = args.layout.classes;
  if (index <= args.layout.rows()) {
    args.row_starts[index] = partition_point(
        0, args.count, [&](int64_t at) { return keys[sorted[at]] < index * classes; });
  }
  if (index >= args.count || keys[sorted[index]] == INT64_MAX) return;
  const int64_t key = keys[sorted[index]];
  const bool repeats = index > 0 && keys[sorted[index - 1]] == key;
  T total = 0;
  for (int64_t at = index; !repeats && at < args.count && keys[sorted[at]] == key; ++at)
    total += read_one<T>(args.values, sorted[at]);
  args.entry_classes[index] = key % classes;
  static_cast<T*>(args.entry_values)[index] = total;
}

template <class T>
void sort_entries(const SortEntriesArgs& args) {
  const Scratch<int64_t> keys(args.count);
  launch(entry_keys, thread_each(args.count), args, keys.data(), Gpu::active().faults());
  const Sorted sorted(args.count, args.count, ByKey{keys.data()});
  launch(arrange_entries<T>, thread_each(std::max(args.count, args.layout.rows() + 1)), args,
         keys.data(), sorted.items());
}

/// Gives each row its weight, or 0 for padding, and what it adds to a mean's divisor.
template <class T>
WEFT_GLOBAL void weigh_rows(RowShareArgs args, typename AcrossRows<T>::Plan plan, T* counted,
                            FaultRecord* faults) {
  await_earlier_kernels();
  const AcrossRows<T> team(plan, nullptr);
  const GoldInput& gold = args.gold;
  const T* class_weights = static_cast<const T*>(gold.class_weights);
  const int64_t classes = args.layout.classes;
  int present = 0;
  double mass = 0;
  const auto take = [&](int64_t category, T value) {
    present |= value != 0;
    if (class_weights != nullptr) mass += value * class_weights[category];
    return class_weights != nullptr || present == 0;
  };
  if (gold.dense != nullptr) {
    team.walk([&](Span<1> span) { return take(span.category, read_dense<T>(gold, span)[0]); });
  } else {
    const bool ignored =
        !team.live || (gold.labels != nullptr && gold.labels[team.row] == args.ignore_index);
    const Entries<T> entries(gold, team.row, !ignored);
    for (auto [entry, end] = entries.left(); entry < end; ++entry) {
      const int64_t category = entries.category(entry);
      if (category >= 0 && category < classes)
        take(category, entries.value(entry));
      else
        report(faults, {Fault::Kind::Label, args.op, team.row, category, classes});
    }
  }
  T share = team.reduce(present, [](int a, int b) { return a | b; });
  const T row_mass = class_weights != nullptr ? team.sum_over_team(mass) : T(1);
  if (team.live && args.row_weights != nullptr)
    share = gold_times(share, read_one<T>(args.row_weights, team.row));
  team.write_per_row(args.shares, share);
  team.write_per_row(counted, gold_times(share, row_mass));
}

template <class T>
WEFT_GLOBAL void divide_shares(int64_t rows, T* shares, const T* total) {
  await_earlier_kernels();
  const int64_t row = thread_index();
  if (row < rows) shares[row] = mean_share(shares[row], *total);
}

template <class T>
void row_shares(const RowShareArgs& args) {
  const int64_t rows = args.layout.rows();
  const Scratch<T> counted(rows + 1);
  // Entries take one thread a row.
  const auto plan =
      AcrossRows<T>::plan(args.gold.dense != nullptr ? args.layout : RowLayout{rows, 0, 1});
  launch(weigh_rows<T>, plan.grid, args, plan, counted.data(), Gpu::active().faults());
  if (!args.mean) return;
  T* total = counted.data() + rows;
  fold_rows<T>({1, rows, 1}, Element<T>{counted.data()}, {total});
  launch(divide_shares<T>, thread_each(rows), rows, static_cast<T*>(args.shares), total);
}

template <class S>
WEFT_GLOBAL void copy_unless_padding(ClearPaddingArgs args) {
  await_earlier_kernels();
  const int64_t index = thread_index();
  if (index >= args.rows * args.width) return;
  const bool padding = read_one<Compute<S>>(args.shares, index / args.width) == 0;
  static_cast<S*>(args.y)[index] = padding ? S{} : static_cast<const S*>(args.x)[index];
}

template <class S>
void clear_padding(const ClearPaddingArgs& args) {
  launch(copy_unless_padding<S>, thread_each(args.rows * args.width), args);
}

}  // namespace

GoldKernels gold_kernels() {
  return {WEFT_BY_COMPUTE(sort_entries), WEFT_BY_COMPUTE(row_shares),
          WEFT_BY_STORAGE(clear_padding)};
}

}  // namespace weft::cuda
