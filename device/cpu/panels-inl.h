// Copies between a tensor's rows and panels of f32 or f64 in which vectors can work on them.
#if defined(WEFT_PANELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_PANELS_INL
#undef WEFT_PANELS_INL
#else
#define WEFT_PANELS_INL
#endif

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Contiguous rows up to this long are put one to a lane.
constexpr int64_t longest_short_row = 32;

/// A panel holds `width` consecutive rows as [classes, width]: one row, or one for each lane.
struct Panels {
  RowLayout layout;
  int64_t width;
  int64_t stride;  ///< from one panel to the next, with one or two vectors to spare

  /// Whether enough neighbouring rows are neighbours in memory to be moved by vectors. A tile must
  /// then keep to one index of the outer axis.
  bool side_by_side() const { return width > 1 && 2 * layout.inner >= width; }
};

// For float and double. Defined in panels.cpp, so that they are compiled once.
template <class T>
void read_tile(const Panels& panels, Range tile, const void* tensor, DType dtype, T* to);
template <class T>
void write_tile(const Panels& panels, Range tile, T* from, Output tensor, DType dtype);

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
