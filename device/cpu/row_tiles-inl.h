// Deals a tensor's rows out to threads, as groups of f32 or f64. A contiguous row of that type is
// used where it lies. Anything else passes through a tile that is small enough to stay in the
// cache.
#if defined(WEFT_ROW_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_ROW_TILES_INL
#undef WEFT_ROW_TILES_INL
#else
#define WEFT_ROW_TILES_INL
#endif

#include <weft/device/cpu/panels-inl.h>
#include <weft/device/cpu/row_groups-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

struct RowOperands {
  RowLayout layout;
  /// Null data where there is none. Each dtype is the compute dtype, f16 or bf16.
  struct {
    const void* data;
    DType dtype;
  } inputs[2];
  Output output;
  DType output_dtype;
};

/// One thread's tiles. A tile is some consecutive rows, in panels of one group each.
template <class T, class Group>
class RowTiles {
  static constexpr int64_t width = Group::width;

 public:
  template <class Algorithm>
  static void run(const RowOperands& operands, const Algorithm& algorithm) {
    const RowLayout& layout = operands.layout;
    const int64_t units = (layout.rows() + width - 1) / width;
    const int64_t parts = parts_for(units, (4 * layout.classes + 64) * width);
    for_each_part(parts, [&](int64_t part) {
      RowTiles(operands).run_rows(split(layout.rows(), parts, part, width), algorithm);
    });
  }

 private:
  enum Slot : std::uint8_t { FirstInput, SecondInput, Result, FirstSpare, SecondSpare, SlotCount };

  static constexpr int64_t most_tile_rows = width == 1 ? 1 : 256;
  static constexpr int64_t most_tile_bytes = 256 << 10;
  /// Results larger than this would only push the inputs out of the cache.
  static constexpr int64_t most_cached_bytes = 24 << 20;

  explicit RowTiles(const RowOperands& operands)
      : operands_(operands),
        layout_(operands.layout),
        // The extra vector keeps panels from falling on the same cache sets.
        panels_{layout_, width, (layout_.classes * width / Vec<T>::lanes + 2) * Vec<T>::lanes},
        per_tile_(std::clamp<int64_t>(most_tile_bytes / (panels_.stride * sizeof(T)), 1,
                                      most_tile_rows / width)),
        scratch_(SlotCount * per_tile_ * panels_.stride) {}

  T* slot(int index) const { return scratch_.data() + index * per_tile_ * panels_.stride; }

  /// The part of an operand that the tile from `row` covers; roughly so, where rows interleave.
  Upcoming upcoming(const void* data, DType dtype, int64_t row) const {
    if (data == nullptr) return {};
    const int64_t size = size_of(dtype);
    const int64_t classes = layout_.classes;
    if (!panels_.side_by_side()) {
      return {as<std::byte>(data, row * classes * size), Vec<T>::lanes * size,
              width * classes * size};
    }
    const int64_t column = row % layout_.inner;
    return {as<std::byte>(data, ((row - column) * classes + column) * size), layout_.inner * size,
            width * size};
  }

  bool usable_in_place(DType dtype) const {
    return width == 1 && layout_.inner == 1 && dtype == dtype_of<T>();
  }

  const T* read_input(int index, Range tile) const {
    const auto [data, dtype] = operands_.inputs[index];
    if (data == nullptr) return nullptr;
    if (usable_in_place(dtype)) return as<T>(data, tile.begin * layout_.classes);
    read_tile(panels_, tile, data, dtype, slot(index));
    return slot(index);
  }

  template <class Algorithm>
  void run_rows(Range rows, const Algorithm& algorithm) const {
    const Output output = operands_.output;
    const bool direct =
        output.data && usable_in_place(operands_.output_dtype) && !output.accumulate;
    const bool staged = output.data && !direct;
    const int64_t stride = panels_.stride;
    Group group{};
    group.classes = layout_.classes;
    group.spare[0] = slot(FirstSpare);
    group.spare[1] = slot(SecondSpare);
    group.past_cache = direct && output.data != operands_.inputs[0].data &&
                       layout_.rows() * layout_.classes * int64_t{sizeof(T)} > most_cached_bytes;

    for (Range tile{0, rows.begin}; tile.end < rows.end;) {
      tile = {tile.end, std::min(tile.end + per_tile_ * width, rows.end)};
      if (panels_.side_by_side())
        tile.end = std::min(tile.end, (tile.begin / layout_.inner + 1) * layout_.inner);
      for (int i = 0; i < 2; ++i) {
        const auto [data, dtype] = operands_.inputs[i];
        group.inputs[i] = read_input(i, tile);
        group.upcoming[i] = upcoming(tile.end < rows.end ? data : nullptr, dtype, tile.end);
      }
      if (direct) group.output = as<T>(output.data, tile.begin * layout_.classes);
      if (staged) {
        group.output = slot(Result);
        group.upcoming[2] = upcoming(output.data, operands_.output_dtype, tile.begin);
      }
      for (group.first_row = tile.begin; group.first_row < tile.end; group.next(width, stride)) {
        group.rows = std::min(width, tile.end - group.first_row);
        algorithm(group);
      }
      if (staged) write_tile(panels_, tile, slot(Result), output, operands_.output_dtype);
    }
    if (group.past_cache) hwy::FlushStream();
  }

  const RowOperands& operands_;
  RowLayout layout_;
  Panels panels_;
  int64_t per_tile_;
  Scratch<T> scratch_;
};

/// Calls `algorithm(group)` for groups that cover all the rows.
template <class T, class Algorithm>
void for_each_group(const RowOperands& operands, const Algorithm& algorithm) {
  const RowLayout& layout = operands.layout;
  if (layout.rows() == 0) return;
  const bool suits_lanes = layout.inner > 1 || layout.classes <= longest_short_row;
  if (suits_lanes && 2 * layout.rows() >= Vec<T>::lanes) {
    RowTiles<T, RowPerLane<T>>::run(operands, algorithm);
  } else {
    RowTiles<T, OneRow<T>>::run(operands, algorithm);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
