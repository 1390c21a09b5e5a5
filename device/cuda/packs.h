// Elements as they are stored (S) and as they are computed (T), a few at a time. A pack of 16 bytes
// moves in one instruction.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline_primitives.h>
#include <weft/device/formulas/prelude.h>
#include <weft/device/kernels/args.h>

#define WEFT_DEVICE __device__ __forceinline__

namespace weft::cuda {

template <class S>
constexpr int pack_size = 16 / sizeof(S);

template <class S, int N>
struct alignas(N * sizeof(S) < 16 ? N * sizeof(S) : 16) Pack {
  S values[N];

  WEFT_DEVICE S& operator[](int i) { return values[i]; }
  WEFT_DEVICE const S& operator[](int i) const { return values[i]; }
};

/// Calls `body(i)` for each i below N, in straight-line code, so that packs stay in registers.
template <int N, class Body>
WEFT_DEVICE void unrolled(const Body& body) {
#pragma unroll
  for (int i = 0; i < N; ++i) body(i);
}

template <class T, int N, class Value>
WEFT_DEVICE Pack<T, N> pack_of(const Value& value) {
  Pack<T, N> pack;
  unrolled<N>([&](int i) { pack[i] = value(i); });
  return pack;
}

/// `converted`, by the hardware's instructions where it has them.
template <class To, class From>
WEFT_DEVICE To as(From x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (std::is_same_v<From, Half>) {
    return as<To>(__half2float(__half_raw{x.bits}));
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return as<To>(static_cast<float>(x));
  } else if constexpr (std::is_same_v<To, Half>) {
    return std::bit_cast<Half>(__half_raw(__float2half_rn(static_cast<float>(x))).x);
  } else if constexpr (std::is_same_v<To, BFloat16>) {
    return std::bit_cast<BFloat16>(__nv_bfloat16_raw(__float2bfloat16_rn(static_cast<float>(x))).x);
  } else {
    return converted<To>(x);
  }
}

template <class To, class From, int N>
WEFT_DEVICE Pack<To, N> as(const Pack<From, N>& pack) {
  if constexpr (std::is_same_v<From, float> && sizeof(To) == 2 && N % 2 == 0) {
    // Rounding a pair takes one instruction, and a quicker one than rounding a single value does.
    return std::bit_cast<Pack<To, N>>(pack_of<std::uint32_t, N / 2>([&](int i) {
      const float2 pair{pack[2 * i], pack[2 * i + 1]};
      if constexpr (std::is_same_v<To, Half>) {
        return std::bit_cast<std::uint32_t>(__half2_raw(__float22half2_rn(pair)));
      } else {
        return std::bit_cast<std::uint32_t>(__nv_bfloat162_raw(__float22bfloat162_rn(pair)));
      }
    }));
  } else if constexpr (std::is_same_v<From, BFloat16> && std::is_same_v<To, float> && N % 2 == 0) {
    const auto pairs = std::bit_cast<Pack<std::uint32_t, N / 2>>(pack);
    return pack_of<To, N>([&](int i) {
      return std::bit_cast<float>(i % 2 == 0 ? pairs[i / 2] << 16 : pairs[i / 2] & 0xFFFF0000);
    });
  } else {
    return pack_of<To, N>([&](int i) { return as<To>(pack[i]); });
  }
}

template <int N, class S>
WEFT_DEVICE bool is_packed(const S* at, int64_t step) {
  return N == 1 || (step == 1 && reinterpret_cast<std::uintptr_t>(at) % alignof(Pack<S, N>) == 0);
}

/// N elements, `step` apart.
template <int N, class S>
WEFT_DEVICE Pack<S, N> load(const S* at, int64_t step = 1) {
  if (is_packed<N>(at, step)) return *reinterpret_cast<const Pack<S, N>*>(at);
  return pack_of<S, N>([&](int i) { return at[i * step]; });
}

template <class S, class T, int N>
WEFT_DEVICE void store(S* at, const Pack<T, N>& values, int64_t step = 1) {
  const Pack<S, N> pack = as<S>(values);
  if (is_packed<N>(at, step)) {
    // nvcc splits a plain assignment into narrow stores.
    if constexpr (constexpr int count = sizeof pack / sizeof(uint4); count > 0) {
      const auto parts = std::bit_cast<Pack<uint4, count>>(pack);
      unrolled<count>([&](int i) { __stwb(reinterpret_cast<uint4*>(at) + i, parts[i]); });
    } else {
      *reinterpret_cast<Pack<S, N>*>(at) = pack;
    }
  } else {
    unrolled<N>([&](int i) { at[i * step] = pack[i]; });
  }
}

/// Starts to copy 16 aligned bytes to shared memory. From sm_80 they pass through no register, so a
/// thread can have any number on their way.
WEFT_DEVICE void fetch(void* shared, const void* from) {
  __pipeline_memcpy_async(shared, from, 16);
}

/// Waits for the thread's own.
WEFT_DEVICE void await_fetches() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
}

/// From a kernel argument that holds S, `offset` elements along.
template <class S, int N>
WEFT_DEVICE Pack<Compute<S>, N> read(const void* array, int64_t offset, int64_t step = 1) {
  return as<Compute<S>>(load<N>(static_cast<const S*>(array) + offset, step));
}

template <class S>
WEFT_DEVICE Compute<S> read_one(const void* array, int64_t offset) {
  return read<S, 1>(array, offset)[0];
}

template <class S, int N>
WEFT_DEVICE void write(Output to, int64_t offset, Pack<Compute<S>, N> values) {
  if (to.accumulate) {
    const Pack<Compute<S>, N> before = read<S, N>(to.data, offset);
    unrolled<N>([&](int i) { values[i] += before[i]; });
  }
  store(static_cast<S*>(to.data) + offset, values);
}

template <class S>
WEFT_DEVICE void write_one(Output to, int64_t offset, Compute<S> value) {
  write<S, 1>(to, offset, {value});
}

/// Calls `function(S{})` with the type that stores a dtype which is computed as T.
template <class T, class Function>
WEFT_DEVICE auto with_storage(DType dtype, const Function& function) {
  if constexpr (std::is_same_v<T, float>) {
    if (dtype == DType::F16) return function(Half{});
    if (dtype == DType::BF16) return function(BFloat16{});
  }
  return function(T{});
}

/// The same, where it may also be an integer or a bool.
template <class T, class Function>
WEFT_DEVICE auto with_any_storage(DType dtype, const Function& function) {
  if (dtype == DType::Bool) return function(bool{});
  if (dtype == DType::I32) return function(std::int32_t{});
  if (dtype == DType::I64) return function(int64_t{});
  return with_storage<T>(dtype, function);
}

template <int N>
using Count = std::integral_constant<int, N>;

/// Calls `body(Count<N>, first)` if N elements from `first` come before `end`, and otherwise
/// `body(Count<1>, index)` for each that does.
template <int N, class Body>
WEFT_DEVICE void whole_or_singly(int64_t first, int64_t end, const Body& body) {
  if (first + N <= end) return body(Count<N>{}, first);
#pragma unroll 1
  for (int64_t index = first; index < end; ++index) body(Count<1>{}, index);
}

}  // namespace weft::cuda
