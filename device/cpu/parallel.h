// Splitting work over threads. A split depends only on the work and on num_threads(), never on
// scheduling, which is what makes results repeatable.
#pragma once

#include <weft/core/dtype.h>
#include <weft/core/rounding.h>

namespace weft::cpu {

inline constexpr int64_t cache_line = 64;

struct Range {
  int64_t begin, end;

  int64_t size() const { return end - begin; }
  Range operator+(int64_t shift) const { return {begin + shift, end + shift}; }
};

/// The `part`th of `parts` near-equal pieces of [0, count), cut at multiples of `unit`.
Range split(int64_t count, int64_t parts, int64_t part, int64_t unit = 1);

/// How many threads `count` items are worth. `cost` is an item's time, where 1 is the time to add
/// two elements of a tensor.
int64_t parts_for(int64_t count, int64_t cost);

/// Arithmetic on values near 1e-40 is many times slower on some chips, so kernels flush them to 0.
enum class Denormals : std::uint8_t { Flush, Keep };

using PartFunction = void (*)(const void* closure, int64_t part);
void run_parts(int64_t parts, Denormals denormals, PartFunction function, const void* closure);

/// Calls `body(part)` for each part. Every thread's floating-point mode is restored afterwards, and
/// an exception reaches the caller.
template <class Body>
void for_each_part(int64_t parts, const Body& body, Denormals denormals = Denormals::Flush) {
  const PartFunction call = [](const void* closure, int64_t part) {
    (*static_cast<const Body*>(closure))(part);
  };
  run_parts(parts, denormals, call, &body);
}

/// Calls `body(range)` on pieces of [0, count).
template <class Body>
void parallel_for(int64_t count, int64_t cost, const Body& body,
                  Denormals denormals = Denormals::Flush) {
  if (count == 0) return;
  const int64_t parts = parts_for(count, cost);
  for_each_part(parts, [&](int64_t part) { body(split(count, parts, part)); }, denormals);
}

}  // namespace weft::cpu
