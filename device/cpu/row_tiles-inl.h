// Deals a tensor's rows out to threads, as groups of f32 or f64. Rows of that type are used where
// they lie if they are contiguous, or short and side by side. Anything else passes through a tile.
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
  /// The group's spare arrays have no room for the tensor's own step between classes.
  bool needs_spare = true;
};

/// One thread's tiles. A tile is some consecutive rows, in panels of one group each.
template <class T, class Group>
class RowTiles {
  static constexpr int64_t width = Group::width;

 public:
  template <class Algorithm>
  static void run(const RowOperands& operands, const Algorithm& algorithm) {
    const RowLayout& layout = operands.layout;
    const int64_t units = ceil_div(layout.rows(), width);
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
        per_tile_(std::clamp<int64_t>(most_tile_bytes / (panels_.stride * sizeof(T)),
                                      fewest_panels(), most_tile_rows / width)),
        scratch_(SlotCount * per_tile_ * panels_.stride) {}

  /// Where rows lie side by side, a tile takes a few cache lines of each class, however long it
  /// gets.
  int64_t fewest_panels() const {
    return panels_.side_by_side() ? std::min<int64_t>(4, ceil_div(layout_.inner, width)) : 1;
  }

  T* slot(int index) const { return scratch_.data() + index * per_tile_ * panels_.stride; }

  /// The part of an operand that the tile from `row` covers; roughly so, where rows interleave.
  Upcoming upcoming(const void* data, DType dtype, int64_t row) const {
    if (data == nullptr || panels_.stride * int64_t{sizeof(T)} > most_tile_bytes) return {};
    const int64_t size = size_of(dtype);
    const int64_t classes = layout_.classes;
    if (!panels_.side_by_side()) {
      return {as<std::byte>(data, row * classes * size), Vec<T>::lanes * size,
              width * classes * size};
    }
    return {as<std::byte>(data, layout_.start_of(row) * size), layout_.inner * size, width * size};
  }

  bool usable_in_place(DType dtype) const {
    return width == 1 && layout_.inner == 1 && dtype == dtype_of<T>();
  }

  /// Whether groups can lie in the tensors themselves, one after another, with no tile at all.
  bool needs_no_copies() const {
    constexpr int64_t most_streams = 32;  // more would evict each other from the cache
    const auto is_ready = [](const void* data, DType dtype) {
      return data == nullptr || dtype == dtype_of<T>();
    };
    const auto& [first, second] = operands_.inputs;
    const bool suits = width == 1 ? layout_.inner == 1 && !is_past_cache()
                                  : layout_.inner >= width && layout_.classes <= most_streams &&
                                        !operands_.needs_spare;
    return suits && is_ready(first.data, first.dtype) && is_ready(second.data, second.dtype) &&
           is_ready(operands_.output.data, operands_.output_dtype) && !operands_.output.accumulate;
  }

  bool is_past_cache() const {
    return operands_.output.data != operands_.inputs[0].data &&
           layout_.rows() * layout_.classes * int64_t{sizeof(T)} > most_cached_bytes;
  }

  /// How far ahead to fetch an operand that is used where it lies. A long row's second input is not
  /// read in its first pass, and fetching the next row's would crowd the cache.
  static constexpr int64_t rows_ahead(int operand) {
    return width > 1 ? 4 * width : operand == 0 ? 1 : 0;
  }

  /// Points the group at the tile's first rows in the tensors.
  void aim_at_tensors(Group& group, int64_t row) const {
    for (int i = 0; i < 2; ++i) {
      const auto [data, dtype] = operands_.inputs[i];
      group.inputs[i] = data != nullptr ? as<T>(data, layout_.start_of(row)) : nullptr;
      group.upcoming[i] = upcoming(data, dtype, row + rows_ahead(i));
    }
    void* output = operands_.output.data;
    group.output = output != nullptr ? as<T>(output, layout_.start_of(row)) : nullptr;
    group.upcoming[2] =
        upcoming(width > 1 ? output : nullptr, operands_.output_dtype, row + rows_ahead(2));
    group.step = layout_.inner;
  }

  /// Points the group at copies of the tile, except for operands that are usable as they are.
  void aim_at_copies(Group& group, Range tile, T* result) const {
    for (int i = 0; i < 2; ++i) {
      const auto [data, dtype] = operands_.inputs[i];
      if (data == nullptr) continue;
      const bool in_place = usable_in_place(dtype);
      group.upcoming[i] = upcoming(data, dtype, in_place ? tile.begin + rows_ahead(i) : tile.end);
      group.inputs[i] = in_place ? as<T>(data, layout_.start_of(tile.begin)) : slot(i);
      if (!in_place) read_tile(panels_, tile, data, dtype, slot(i));
    }
    group.output = result;
    group.step = width;
  }

  /// Writes the row's ragged ends, and leaves the rest to go out during the next row.
  Outgoing<T> start_sending(const T* from, T* to) const {
    const int64_t to_alignment =
        -(reinterpret_cast<std::uintptr_t>(to) / sizeof(T)) % Vec<T>::lanes;
    const int64_t head = std::min(layout_.classes, to_alignment);
    const int64_t vectors = (layout_.classes - head) / Vec<T>::lanes;
    const int64_t tail = head + vectors * Vec<T>::lanes;
    std::copy_n(from, head, to);
    std::copy(from + tail, from + layout_.classes, to + tail);
    return {from + head, to + head, vectors};
  }

  static void finish_sending(const Outgoing<T> outgoing) {
    for (int64_t vector = 0; vector < outgoing.vectors; ++vector) outgoing.send(vector);
  }

  template <class Algorithm>
  void run_rows(Range rows, const Algorithm& algorithm) const {
    const Output output = operands_.output;
    const bool copies = !needs_no_copies();
    const bool direct =
        output.data && usable_in_place(operands_.output_dtype) && !output.accumulate;
    const bool streams = direct && is_past_cache();
    Outgoing<T> outgoing;
    Group group{};
    group.outgoing = &outgoing;
    group.classes = layout_.classes;
    group.spare[0] = slot(FirstSpare);
    group.spare[1] = slot(SecondSpare);

    for (Range tile{0, rows.begin}; tile.end < rows.end;) {
      tile = {tile.end, rows.end};
      if (panels_.side_by_side())
        tile.end = std::min(tile.end, (tile.begin / layout_.inner + 1) * layout_.inner);
      const bool copied = copies || tile.size() < width;
      const bool staged = copied && output.data && !direct;
      T* destination = direct ? as<T>(output.data, layout_.start_of(tile.begin)) : nullptr;
      T* result = staged ? slot(Result) : destination;
      if (streams) result = slot(tile.begin % 2 == 0 ? Result : FirstSpare);
      if (copied) {
        tile.end = std::min(tile.end, tile.begin + per_tile_ * width);
        aim_at_copies(group, tile, result);
        group.upcoming[2] =
            upcoming(staged ? output.data : nullptr, operands_.output_dtype, tile.begin);
      } else {
        tile.end -= tile.size() % width;
        aim_at_tensors(group, tile.begin);
      }

      const int64_t stride = copied ? panels_.stride : width == 1 ? layout_.classes : width;
      group.index = 0;
      for (group.first_row = tile.begin; group.first_row < tile.end; group.next(width, stride)) {
        group.rows = std::min(width, tile.end - group.first_row);
        algorithm(group);
      }
      if (staged) write_tile(panels_, tile, result, output, operands_.output_dtype);
      if (streams) finish_sending(std::exchange(outgoing, start_sending(result, destination)));
    }
    finish_sending(outgoing);
    if (streams) hwy::FlushStream();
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
