// Elements of any floating dtype, for the doubles' plain arithmetic.
#pragma once

#include <weft/core/dtype.h>

namespace emulator {

inline double get(weft::DType dtype, const void* array, int64_t index) {
  return weft::visit_dtype(
      dtype, [&]<class S>(S) { return static_cast<double>(static_cast<const S*>(array)[index]); });
}

inline void put(weft::DType dtype, void* array, int64_t index, double value) {
  weft::visit_dtype(dtype,
                    [&]<class S>(S) { static_cast<S*>(array)[index] = weft::converted<S>(value); });
}

}  // namespace emulator
