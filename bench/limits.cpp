#include "limits.h"

#include <weft/device/cpu/threads.h>
#include <weft/ops/create.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/limits.cpp"
#include <hwy/foreach_target.h>

#include <weft/device/cpu/row_groups-inl.h>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

bench::Workload multiply_add() {
  constexpr int chains = 12;  // independent, to hide the instruction's latency
  constexpr int rounds = 4'000'000;
  const int64_t threads = num_threads();
  const Tensor sink = zeros({threads}, {.device = Device::cpu()});
  const auto run = [=] {
    for_each_part(threads, [&](int64_t part) {
      float& result = sink.mutable_data<float>()[part];
      Floats sums[chains];
      for (int i = 0; i < chains; ++i) sums[i] = Floats(result + static_cast<float>(i));
      for (int round = 0; round < rounds; ++round) {
        for (Floats& sum : sums) sum = fma(sum, Floats(0.5), Floats(1));
      }
      for (const Floats& sum : sums) result += first_lane(sum);
    });
  };
  return {run, 2.0 * chains * rounds * static_cast<double>(Floats::lanes * threads)};
}

bench::Workload copy() {
  constexpr int64_t count = int64_t{64} << 20;
  const Tensor from = ones({count}, {.device = Device::cpu()});
  const Tensor to = empty({count}, from.options());
  const auto run = [=] {
    parallel_for(count / Floats::lanes, Floats::lanes, [&](Range vectors) {
      const Outgoing<float> all{from.data<float>(), to.mutable_data<float>(), vectors.end};
      for (int64_t vector = vectors.begin; vector < vectors.end; ++vector) all.send(vector);
      hwy::FlushStream();
    });
  };
  return {run, 0, 2.0 * count * sizeof(float)};
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

HWY_EXPORT(multiply_add);
HWY_EXPORT(copy);

}  // namespace weft::cpu

namespace weft::bench {

using namespace cpu;

Workload multiply_add_limit() { return HWY_DYNAMIC_DISPATCH(multiply_add)(); }
Workload copy_limit() { return HWY_DYNAMIC_DISPATCH(copy)(); }

}  // namespace weft::bench
#endif
