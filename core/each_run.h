#pragma once

#include <weft/core/tensor.h>

#include <functional>

namespace weft {

/// Calls `prepare` now; or, while work on `device` is being captured, before each time that the
/// work runs. For what the host must do anew at every step.
void before_each_run(Device device, std::function<void()> prepare);

/// The same while work is being captured, and nothing otherwise.
void before_each_replay(Device device, std::function<void()> prepare);

/// One f64 that `next` gives anew for each run, such as a learning rate.
Tensor number_for_each_run(Device device, std::function<double()> next);

/// A tensor that a preparation can write to. It is in the default pool, whatever pool is in use.
Tensor empty_for_each_run(const Shape& shape, DType dtype, Device device);

}  // namespace weft
