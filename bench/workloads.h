#pragma once

#include <weft/core/device.h>

#include <functional>
#include <string>
#include <vector>

namespace weft::bench {

struct Workload {
  std::function<void()> run;
  /// The matrix arithmetic and the compulsory memory traffic of one run, which give its floor.
  double flops = 0, bytes = 0;
};

struct NamedWorkload {
  std::string name;
  std::function<Workload(Device)> prepare;
};

/// docs/benchmarks.md describes them; peers/ has their twins.
const std::vector<NamedWorkload>& workloads();

}  // namespace weft::bench
