// The loop round an elementwise formula. The formula sees plain arrays of the type that it computes
// in; whatever is strided, broadcast or of another dtype passes through a tile in the cache.
#if defined(WEFT_MAP_TILES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_MAP_TILES_INL
#undef WEFT_MAP_TILES_INL
#else
#define WEFT_MAP_TILES_INL
#endif

#include <weft/device/cpu/convert-inl.h>
#include <weft/device/merged_axes.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

template <class T>
using ArrayFormula = void (*)(int64_t count, const T* const* inputs, T* output, bool accumulate);

constexpr int64_t map_tile = 512;

/// Bools are computed on as bytes.
template <class T>
constexpr DType stored_as = dtype_of<std::conditional_t<sizeof(T) == 1, bool, T>>();

/// Gives an operand's elements in row-major order.
template <class T>
class TileReader {
 public:
  TileReader(const Shape& shape, const MapOperand& operand)
      : operand_(operand), axes_(shape, {&operand.strides}) {
    const auto [size, steps] = axes_.axes[0];
    if (axes_.rank == 1 && steps[0] == 0) {
      const int64_t count = std::min(size, map_tile);
      if (operand.data == nullptr) {
        std::fill_n(tile_, count, operand.constant.as<T>());
      } else {
        stage(0, count);
      }
      is_constant_ = true;
    }
    in_place_ = !is_constant_ && operand.dtype == stored_as<T> && steps[0] == 1;
  }

  /// The most that should be read from `position` at once. A long line is read where it lies.
  int64_t reach(int64_t position) const {
    const int64_t size = axes_.axes[0].size;
    if (is_array()) return size;
    return in_place_ && size >= map_tile / 4 ? size - position % size : map_tile;
  }

  HWY_INLINE const T* read(int64_t position, int64_t count) {
    if (is_constant_) return tile_;
    if (is_array()) return as<T>(operand_.data, position);
    if (in_place_ && position % axes_.axes[0].size + count <= axes_.axes[0].size)
      return as<T>(operand_.data, axes_.offsets(position)[0]);
    stage(position, count);
    return tile_;
  }

 private:
  bool is_array() const { return in_place_ && axes_.rank == 1; }

  HWY_NOINLINE void stage(int64_t position, int64_t count) {
    visit_dtype(operand_.dtype, [&]<class S>(S) {
      const int64_t size = axes_.axes[0].size;
      const int64_t step = axes_.axes[0].steps[0];
      const auto [lines, line_steps] = axes_.axes[axes_.rank > 1 ? 1 : 0];
      int64_t line = axes_.rank > 1 ? position / size : 0;
      int64_t index = position - line * size;
      int64_t lines_left = 0;  // before a slower axis moves on
      const S* start = nullptr;
      for (int64_t done = 0; done < count;
           done += size - std::exchange(index, 0), ++line, --lines_left) {
        start = lines_left > 0 ? start + line_steps[0]
                               : as<S>(operand_.data, axes_.line_offsets(line)[0]);
        if (lines_left == 0) lines_left = lines - line % lines;
        convert_run(start + index * step, step, tile_ + done, 1,
                    std::min(size - index, count - done));
      }
    });
  }

  const MapOperand& operand_;
  MergedAxes<1> axes_;
  bool is_constant_ = false, in_place_ = false;
  HWY_ALIGN T tile_[map_tile];
};

/// One tile of a result that is stored as another type than T.
template <class T>
HWY_NOINLINE void map_and_convert(const MapArgs& args, ArrayFormula<T> formula,
                                  const T* const* inputs, int64_t position, int64_t count) {
  HWY_ALIGN T tile[map_tile];
  visit_dtype(args.dtype, [&]<class S>(S) {
    S* output = as<S>(args.output.data, position);
    if (args.output.accumulate) convert_run<S>(output, 1, tile, 1, count);
    formula(count, inputs, tile, args.output.accumulate);
    convert_run<T>(tile, 1, output, 1, count);
  });
}

template <class T, std::size_t... Operand>
HWY_NOINLINE void map_range(const MapArgs& args, ArrayFormula<T> formula, Range range,
                            std::index_sequence<Operand...>) {
  TileReader<T> readers[] = {{args.shape, args.inputs[Operand]}...};
  const bool in_place = args.dtype == stored_as<T>;
  for (int64_t position = range.begin, count = 0; position < range.end; position += count) {
    count = std::min({range.end - position, in_place ? INT64_MAX : map_tile,
                      readers[Operand].reach(position)...});
    const T* inputs[] = {readers[Operand].read(position, count)...};
    if (in_place) {
      formula(count, inputs, as<T>(args.output.data, position), args.output.accumulate);
    } else {
      map_and_convert(args, formula, inputs, position, count);
    }
  }
}

template <int Arity, class T>
HWY_NOINLINE void map_tiles(const MapArgs& args, ArrayFormula<T> formula) {
  const int64_t count = args.shape.numel();
  if (count == 0) return;
  const int64_t parts = parts_for(count, 1);
  for_each_part(parts, [&](int64_t part) {
    map_range(args, formula, split(count, parts, part, map_tile),
              std::make_index_sequence<Arity>());
  });
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
