// Index gold and sparse gold, as one thing.
#if defined(WEFT_GOLD_ENTRIES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_GOLD_ENTRIES_INL
#undef WEFT_GOLD_ENTRIES_INL
#else
#define WEFT_GOLD_ENTRIES_INL
#endif

#include <weft/device/cpu/simd-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

/// Calls `visit(class, value)` for a row of index or sparse gold. The row must not be ignored.
template <class T, class Visit>
HWY_INLINE void for_each_entry(const GoldInput& gold, int64_t row, const Visit& visit) {
  if (gold.labels != nullptr) return visit(gold.labels[row], T(1));
  for (int64_t entry = gold.row_starts[row]; entry < gold.row_starts[row + 1]; ++entry) {
    visit(gold.entry_classes[entry], static_cast<const T*>(gold.entry_values)[entry]);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
