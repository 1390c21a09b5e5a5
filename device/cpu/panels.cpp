#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "weft/device/cpu/panels.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/panels-inl.h>
#include <weft/device/cpu/transpose-inl.h>

#include <bit>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

/// Pairs each of the tile's elements in the tensor with its place in the panels: by vectors where
/// they are adjacent in both, and otherwise one by one.
template <class T, class S, class ByVector, class ByElement>
HWY_INLINE void pair_up(const Panels panels, Range tile, S* tensor, T* panel,
                        const ByVector& by_vector, const ByElement& by_element) {
  constexpr int64_t lane_count = Vec<T>::lanes;
  const int64_t classes = panels.layout.classes;
  const int64_t inner = panels.layout.inner;
  int64_t column = tile.begin % inner;
  S* start = tensor + (tile.begin - column) * classes + column;

  if (panels.width == 1 && inner == 1) {
    for_lanes<T>(classes,
                 [&](auto lanes) WEFT_INLINED { by_vector(lanes, start, panel + lanes.at); });
  } else if (panels.width == 1) {
    for (int64_t c = 0; c < classes; ++c) by_element(start[c * inner], panel[c]);
  } else if (panels.side_by_side()) {
    constexpr int64_t classes_ahead = 8;
    for (int64_t c = 0; c < classes; ++c, start += inner, panel += lane_count) {
      for_lanes<T>(tile.size(), [&](auto lanes) WEFT_INLINED {
        __builtin_prefetch(start + classes_ahead * inner + lanes.at);
        by_vector(lanes, start, panel + lanes.at / lane_count * panels.stride);
      });
    }
  } else {
    for (int64_t left = tile.size(); left > 0; left -= lane_count, panel += panels.stride) {
      const int64_t rows = std::min(lane_count, left);
      S* starts[lane_count] = {};
      for (int64_t lane = 0; lane < rows; ++lane) {
        starts[lane] = start++;
        if (++column < inner) continue;
        column = 0;
        start += (classes - 1) * inner;
      }
      for (int64_t c = 0; c < classes; ++c) {
        for (int64_t lane = 0; lane < rows; ++lane)
          by_element(starts[lane][c * inner], panel[c * lane_count + lane]);
      }
    }
  }
}

// Interleaving an array's two halves moves element i to 2i, modulo the length less one. Doing that
// log2(lanes) times turns [lanes, classes] into [classes, lanes], for any number of classes.

template <class T>
constexpr int shuffles = std::bit_width(static_cast<unsigned>(Vec<T>::lanes)) - 1;

template <class T, class S>
HWY_INLINE void shuffle(const S* from, int64_t half, T* to) {
  for_lanes<T>(half, [&](auto lanes) WEFT_INLINED {
    hn::StoreInterleaved2(lanes.load(from).raw, lanes.load(from + half).raw, hn::ScalableTag<T>(),
                          to + 2 * lanes.at);
  });
}

template <class T, class S>
HWY_INLINE void unshuffle(const T* from, int64_t half, S* to, bool accumulate) {
  for_lanes<T>(half, [&](auto lanes) WEFT_INLINED {
    Vec<T> even;
    Vec<T> odd;
    hn::LoadInterleaved2(hn::ScalableTag<T>(), from + 2 * lanes.at, even.raw, odd.raw);
    store_or_add(lanes, to, even, accumulate);
    store_or_add(lanes, to + half, odd, accumulate);
  });
}

/// Calls `stage(number, offset in the tensor, panel, from, to)` for each shuffle of each whole
/// panel of short contiguous rows, and takes those out of `tile` and `panel`. `from` is what the
/// stage before left in `to`. Panels take turns, so that none waits for its own stores.
template <class T, class Stage>
HWY_INLINE void take_short_rows(const Panels panels, Range& tile, T*& panel, const Stage& stage) {
  if (panels.layout.inner != 1 || panels.width <= 2) return;
  constexpr int64_t room = 4 * (longest_short_row + 2) * Vec<T>::lanes;
  HWY_ALIGN T temporaries[2][room];
  const int64_t most = room / panels.stride;
  while (tile.size() >= Vec<T>::lanes) {
    const int64_t count = std::min(most, tile.size() / Vec<T>::lanes);
    for (int number = 0; number < shuffles<T>; ++number) {
      for (int64_t i = 0, at = 0; i < count; ++i, at += panels.stride) {
        stage(number, (tile.begin + i * Vec<T>::lanes) * panels.layout.classes, panel + at,
              temporaries[1 - number % 2] + at, temporaries[number % 2] + at);
      }
    }
    tile.begin += count * Vec<T>::lanes;
    panel += count * panels.stride;
  }
}

/// Calls `body(offset in the tensor, panel)` for each whole panel of contiguous rows that fill a
/// vector, which are faster turned as squares, and takes those out of `tile` and `panel`.
template <class T, class Body>
HWY_INLINE void take_squares(const Panels& panels, Range& tile, T*& panel, const Body& body) {
  const int64_t width = panels.width;
  if (panels.layout.inner != 1 || width == 1 || panels.layout.classes < width) return;
  for (; tile.size() >= width; tile.begin += width, panel += panels.stride)
    body(tile.begin * panels.layout.classes, panel);
}

}  // namespace

template <class T>
void read_tile(const Panels& panels, Range tile, const void* tensor, DType dtype, T* to) {
  const int64_t whole = tile.size() / panels.width;
  if (whole * panels.width < tile.size() && !panels.side_by_side()) {
    std::fill_n(to + whole * panels.stride, panels.stride, T(0));  // for the lanes with no row
  }
  const int64_t classes = panels.layout.classes;
  if (dtype == dtype_of<T>()) {
    take_squares(panels, tile, to, [&](int64_t offset, T* panel) {
      transpose_strip(as<T>(tensor, offset), classes, panel, panels.width, panels.width, classes);
    });
  }
  with_storage<T>(dtype, [&]<class S>(S) {
    const int64_t half = classes * panels.width / 2;
    take_short_rows(panels, tile, to,
                    [&](int number, int64_t offset, T* panel, const T* last, T* next) WEFT_INLINED {
                      if (number == 0) return shuffle(as<S>(tensor, offset), half, next);
                      shuffle(last, half, number + 1 < shuffles<T> ? next : panel);
                    });
    pair_up(
        panels, tile, as<S>(tensor), to,
        [](auto lanes, const S* outside, T* inside)
            WEFT_INLINED { store_vector(inside, lanes.load(outside)); },
        [](const S& outside, T& inside) WEFT_INLINED { inside = outside; });
  });
}

template <class T>
void write_tile(const Panels& panels, Range tile, T* from, Output tensor, DType dtype) {
  const bool accumulate = tensor.accumulate;
  const int64_t classes = panels.layout.classes;
  if (dtype == dtype_of<T>() && !accumulate) {
    take_squares(panels, tile, from, [&](int64_t offset, const T* panel) {
      transpose_strip(panel, panels.width, as<T>(tensor.data, offset), classes, classes,
                      panels.width);
    });
  }
  with_storage<T>(dtype, [&]<class S>(S) {
    const int64_t half = classes * panels.width / 2;
    take_short_rows(panels, tile, from,
                    [&](int number, int64_t offset, const T* panel, const T* last, T* next)
                        WEFT_INLINED {
                          if (number + 1 < shuffles<T>)
                            return unshuffle(number == 0 ? panel : last, half, next, false);
                          unshuffle(last, half, as<S>(tensor.data, offset), accumulate);
                        });
    pair_up(
        panels, tile, as<S>(tensor.data), from,
        [=](auto lanes, S* outside, const T* inside)
            WEFT_INLINED { store_or_add(lanes, outside, load_vector(inside), accumulate); },
        [=](S& outside, const T& inside)
            WEFT_INLINED { outside = S(accumulate ? outside + inside : inside); });
  });
}

template void read_tile(const Panels&, Range, const void*, DType, float*);
template void read_tile(const Panels&, Range, const void*, DType, double*);
template void write_tile(const Panels&, Range, float*, Output, DType);
template void write_tile(const Panels&, Range, double*, Output, DType);

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
