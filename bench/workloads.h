#pragma once

#include <weft/core/tensor.h>

#include <functional>
#include <string>

namespace weft::bench {

struct Workload {
  std::function<void()> run;
  /// The matrix arithmetic and the compulsory memory traffic of one run, which give its floor.
  double flops = 0, bytes = 0;
};

/// docs/benchmarks.md describes the workloads; peers/ has their twins. Besides the fixed names
/// there are "softmax:SHAPE:AXIS", "ce:SHAPE:AXIS" and "OP:SHAPE:LAYOUT", with a shape such as
/// 64x1000. Its tensors are on the default device.
Workload make_workload(const std::string& name, DType dtype);

Tensor random_ids(const Shape& shape, int64_t count);

/// The fixed names, for a help text.
std::string workload_names();

}  // namespace weft::bench
