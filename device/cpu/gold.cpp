#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/gold.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/gold_entries-inl.h>
#include <weft/device/cpu/row_tiles-inl.h>

#include <numeric>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class T>
void sort_entries(const SortEntriesArgs& args) {
  struct Entry {
    int64_t row, category, index;
  };
  const Shape& shape = args.shape;
  const int64_t classes = args.layout.classes;
  const Scratch<Entry> entries(args.count);
  for (int64_t index = 0; index < args.count; ++index) {
    const std::span<const int64_t> coordinate(args.coordinates + index * shape.rank(),
                                              shape.rank());
    const std::optional<int64_t> key = entry_key(shape, args.layout, coordinate.data());
    if (!key)
      throw_fault({Fault::Kind::Coordinate, args.op, index, 0, 0, Shape(coordinate), shape});
    entries.data()[index] = {*key / classes, *key % classes, index};
  }

  // A counting sort by row, then each row by class.
  const int64_t rows = args.layout.rows();
  int64_t* starts = args.row_starts;
  std::fill_n(starts, rows + 1, 0);
  for (int64_t i = 0; i < args.count; ++i) ++starts[entries.data()[i].row];
  std::partial_sum(starts, starts + rows + 1, starts);
  const Scratch<Entry> sorted(args.count);
  for (int64_t i = args.count - 1; i >= 0; --i)
    sorted.data()[--starts[entries.data()[i].row]] = entries.data()[i];

  T* values = as<T>(args.entry_values);
  int64_t kept = 0;
  for (int64_t row = 0; row < rows; ++row) {
    const std::span<Entry> own(sorted.data() + starts[row], sorted.data() + starts[row + 1]);
    std::ranges::sort(own, {},
                      [](const Entry& entry) { return std::pair(entry.category, entry.index); });
    starts[row] = kept;
    for (const Entry& entry : own) {
      if (kept == starts[row] || args.entry_classes[kept - 1] != entry.category) {
        args.entry_classes[kept] = entry.category;
        values[kept++] = 0;
      }
      values[kept - 1] += as<T>(args.values)[entry.index];
    }
  }
  starts[rows] = kept;
}

/// For each row: `present` is 0 for padding and otherwise 1. If there are class weights, `mass` is
/// the sum of the gold times them.
template <class T>
void measure_rows(const RowShareArgs& args, T* present, T* mass) {
  using V = Vec<T>;
  const GoldInput& gold = args.gold;
  const T* class_weights = as<T>(gold.class_weights);
  if (gold.dense != nullptr) {
    for_each_group<T>({args.layout, {{gold.dense, gold.dense_dtype}, {}}, {}, args.dtype},
                      [&](const auto& group) WEFT_INLINED {
                        const T* g = group.inputs[0];
                        group.store_per_row(present, select(group.all_equal(g, 0), V(0), V(1)));
                        if (class_weights == nullptr) return;
                        group.store_per_row(mass, group.sum([&](auto lanes) WEFT_INLINED {
                          return lanes.load(g) * group.per_class(lanes, class_weights);
                        }));
                      });
    return;
  }
  const int64_t classes = args.layout.classes;
  parallel_for(args.layout.rows(), 4, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      present[row] = 0;
      if (class_weights != nullptr) mass[row] = 0;
      if (gold.labels != nullptr && gold.labels[row] == args.ignore_index) continue;
      for_each_entry<T>(gold, row, [&](int64_t category, T value) WEFT_INLINED {
        if (category < 0 || category >= classes)
          throw_fault({Fault::Kind::Label, args.op, row, category, classes});
        if (value != 0) present[row] = 1;
        if (class_weights != nullptr) mass[row] += value * class_weights[category];
      });
    }
  });
}

template <class T>
void row_shares(const RowShareArgs& args) {
  using V = Vec<T>;
  const int64_t rows = args.layout.rows();
  const bool has_mass = args.gold.class_weights != nullptr;
  const Scratch<T> mass(has_mass ? rows : 0);
  T* shares = as<T>(args.shares);
  measure_rows(args, shares, mass.data());
  const V total = sum_over<T>(rows, [&](auto lanes) WEFT_INLINED {
    if (args.row_weights != nullptr)
      lanes.store(shares, gold_times(lanes.load(shares), lanes.load(as<T>(args.row_weights))));
    return has_mass ? gold_times(lanes.load(shares), lanes.load(mass.data())) : lanes.load(shares);
  });
  if (!args.mean) return;

  for_lanes<T>(rows, [&](auto lanes) WEFT_INLINED {
    lanes.store(shares, mean_share(lanes.load(shares), total));
  });
}

template <class T>
void clear_padding(const ClearPaddingArgs& args) {
  const int64_t bytes = args.width * size_of(args.dtype);
  parallel_for(args.rows, args.width, [&](Range rows) {
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      auto* y = as<std::byte>(args.y, row * bytes);
      if (as<T>(args.shares)[row] == 0) {
        std::fill_n(y, bytes, std::byte{});
      } else {
        std::copy_n(as<std::byte>(args.x, row * bytes), bytes, y);
      }
    }
  });
}

GoldKernels table() {
  return {WEFT_KERNEL(sort_entries), WEFT_KERNEL(row_shares), WEFT_KERNEL(clear_padding)};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
WEFT_EXPORT_KERNELS(gold_kernels)
#endif
