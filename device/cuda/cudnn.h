#pragma once

#include <weft/device/kernels/softmax.h>

#include <functional>

struct cudnnContext;

namespace weft::cuda {

/// Calls `work` with the active GPU's handle, set to the current stream. One thread at a time.
void with_cudnn(const std::function<void(cudnnContext*)>& work);

// For f32.
void cudnn_softmax(const SoftmaxArgs& args);
void cudnn_softmax_backward(const SoftmaxBackwardArgs& args);

}  // namespace weft::cuda
