// What a file of CPU kernels starts from: vectors, loops, threads and the shared formulas. Such a
// file is compiled once for each instruction set, and defines `table()`.
#if defined(WEFT_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_SIMD_INL
#undef WEFT_SIMD_INL
#else
#define WEFT_SIMD_INL
#endif

#include <weft/device/cpu/backend.h>
#include <weft/device/cpu/lanes-inl.h>
#include <weft/device/cpu/parallel.h>
#include <weft/device/cpu/scratch.h>
#include <weft/device/faults.h>

#include <utility>

/// The table entry for a kernel template, whose parameter is the type that it computes in.
#define WEFT_KERNEL(kernel) \
  [](const auto& args) { args.dtype == DType::F64 ? kernel<double>(args) : kernel<float>(args); }

/// The same, for one whose second parameter is the type that stores its operands.
#define WEFT_STORED_KERNEL(kernel)                                                \
  [](const auto& args) {                                                          \
    if (args.dtype == DType::F64) return kernel<double, double>(args);            \
    with_storage<float>(args.dtype, [&]<class S>(S) { kernel<float, S>(args); }); \
  }

/// The same, for one that takes a compute dtype or i64.
#define WEFT_NUMBER_KERNEL(kernel)                                                \
  [](const auto& args) {                                                          \
    args.dtype == DType::I64 ? kernel<int64_t>(args) : WEFT_KERNEL(kernel)(args); \
  }

/// Defines `function` to return the `table()` of the active instruction set.
#define WEFT_EXPORT_KERNELS(function)                                       \
  namespace weft::cpu {                                                     \
  HWY_EXPORT(table);                                                        \
  decltype(function()) function() { return HWY_DYNAMIC_DISPATCH(table)(); } \
  }

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

#undef WEFT_FORMULA
#define WEFT_FORMULA HWY_INLINE
#include <weft/device/formulas/all-inl.h>

/// Calls `function(S{})` with the type that stores a dtype which is computed as T.
template <class T, class Function>
HWY_INLINE void with_storage(DType dtype, const Function& function) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::F16) return function(Half{});
    if (dtype == DType::BF16) return function(BFloat16{});
  }
  function(T{});
}

/// A kernel argument as elements of T, `offset` of them along.
template <class T>
HWY_INLINE const T* as(const void* data, int64_t offset = 0) {
  return static_cast<const T*>(data) + offset;
}

template <class T>
HWY_INLINE T* as(void* data, int64_t offset = 0) {
  return static_cast<T*>(data) + offset;
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
