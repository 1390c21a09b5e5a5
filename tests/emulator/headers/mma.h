// Stands in for CUDA's header of this name, for fragments of 16 by 16. A lane works out half of a
// column, so it needs a barrier before it reads what the warp has stored.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "emulator/cuda_language.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t : std::uint8_t { mem_row_major };

template <class Use, int M, int N, int K, class Element, class Order = void>
  requires(M == 16 && N == 16 && K == 16)
struct fragment {
  const Element* data;
  unsigned step;

  float operator()(unsigned row, unsigned column) const {
    const Element& x =
        data[std::is_same_v<Order, row_major> ? row * step + column : column * step + row];
    if constexpr (std::is_same_v<Element, __half>) {
      return __half2float(x);
    } else {
      return std::bit_cast<float>(std::uint32_t{__nv_bfloat16_raw(x).x} << 16);
    }
  }
};

template <>
struct fragment<accumulator, 16, 16, 16, float> : std::array<float, 8> {};
using Sums = fragment<accumulator, 16, 16, 16, float>;

inline unsigned own_row(unsigned index) { return threadIdx.x % 32 / 16 * 8 + index; }
inline unsigned own_column() { return threadIdx.x % 16; }

template <class Element>
void check_matrix(const Element* data, unsigned step) {
  if (reinterpret_cast<std::uintptr_t>(data) % 32 != 0 || step * sizeof(Element) % 16 != 0)
    emulator::break_rule("a tensor core's matrix is not aligned");
}

inline void fill_fragment(Sums& sums, float value) { sums.fill(value); }

template <class Fragment, class Element>
void load_matrix_sync(Fragment& matrix, const Element* data, unsigned step) {
  check_matrix(data, step);
  matrix = {data, step};
}

inline void mma_sync(Sums& to, const auto& a, const auto& b, const Sums& before) {
  to = before;
  for (unsigned k = 0; k < 16; ++k) {
    const float right = b(k, own_column());
    for (unsigned i = 0; i < to.size(); ++i) to[i] += a(own_row(i), k) * right;
  }
}

inline void store_matrix_sync(float* data, const Sums& sums, unsigned step, layout_t) {
  check_matrix(data, step);
  for (unsigned i = 0; i < sums.size(); ++i) data[own_row(i) * step + own_column()] = sums[i];
}

}  // namespace nvcuda::wmma
