// The double of cuDNN's softmax.
#include <cudnn.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "emulator/emulator.h"

struct cudnnContext {
  int device;
  cudaStream_t stream = nullptr;
};

struct cudnnTensorStruct {
  int64_t images = 0, channels = 0, pixels = 0;

  bool operator==(const cudnnTensorStruct&) const = default;
};

namespace {

using namespace emulator;
using Row = std::vector<double>;

cudnnStatus_t call(const char* name, const std::function<void()>& body) {
  return checked_call(name, body) ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM;
}

/// Queues result = alpha function(first, second) + beta result, for each pixel's channels.
void map_channels(cudnnHandle_t handle, cudnnSoftmaxMode_t mode, cudnnTensorStruct shape,
                  const void* alpha, const void* first, const void* second, const void* beta,
                  void* result, const std::function<Row(Row, const Row&)>& function) {
  require(mode == CUDNN_SOFTMAX_MODE_CHANNEL && shape.channels > 0,
          "softmax needs a described tensor, and runs over channels");
  for (const void* data : {first, second, static_cast<const void*>(result)})
    require_device_memory(data, shape.images * shape.channels * shape.pixels * sizeof(float));
  enqueue(handle->stream, [=, factor = *static_cast<const float*>(alpha),
                           kept = *static_cast<const float*>(beta)] {
    for (int64_t row = 0; row < shape.images * shape.pixels; ++row) {
      const auto at = [&](int64_t c) {
        return (row / shape.pixels * shape.channels + c) * shape.pixels + row % shape.pixels;
      };
      Row a, b;
      for (int64_t c = 0; c < shape.channels; ++c) {
        a.push_back(static_cast<const float*>(first)[at(c)]);
        b.push_back(static_cast<const float*>(second)[at(c)]);
      }
      a = function(a, b);
      for (int64_t c = 0; c < shape.channels; ++c) {
        float& out = static_cast<float*>(result)[at(c)];
        out = static_cast<float>(factor * a[c] + (kept != 0 ? kept * out : 0));
      }
    }
  });
}

}  // namespace

const char* cudnnGetErrorString(cudnnStatus_t) { return last_violation(); }

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return call(__func__, [&] {
    require_set_up_allowed();
    *handle = new cudnnContext{};
    cudaGetDevice(&(*handle)->device);
  });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return call(__func__, [&] {
    int device = 0;
    cudaGetDevice(&device);
    require(handle->device == device, "the handle is another device's");
    handle->stream = stream;
  });
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensor) {
  *tensor = new cudnnTensorStruct;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensor) {
  delete tensor;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t tensor, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c, int h, int w) {
  return call(__func__, [&] {
    require(format == CUDNN_TENSOR_NCHW && type == CUDNN_DATA_FLOAT,
            "the emulator has only f32 NCHW");
    require(n > 0 && c > 0 && h > 0 && w > 0 && int64_t{n} * c * h * w <= INT32_MAX,
            "a tensor is empty, or has 2^31 elements");
    *tensor = {n, c, int64_t{h} * w};
  });
}

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                  cudnnSoftmaxMode_t mode, const void* alpha,
                                  cudnnTensorDescriptor_t x_shape, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t y_shape, void* y) {
  return call(__func__, [&] {
    require(*x_shape == *y_shape, "the tensors differ");
    map_channels(handle, mode, *x_shape, alpha, x, x, beta, y, [=](Row row, const Row&) {
      const double largest = algorithm == CUDNN_SOFTMAX_FAST ? 0 : *std::ranges::max_element(row);
      double total = 0;
      for (const double value : row) total += std::exp(value - largest);
      for (double& value : row)
        value = algorithm == CUDNN_SOFTMAX_LOG ? value - largest - std::log(total)
                                               : std::exp(value - largest) / total;
      return row;
    });
  });
}

cudnnStatus_t cudnnSoftmaxBackward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algorithm,
                                   cudnnSoftmaxMode_t mode, const void* alpha,
                                   cudnnTensorDescriptor_t y_shape, const void* y,
                                   cudnnTensorDescriptor_t dy_shape, const void* dy,
                                   const void* beta, cudnnTensorDescriptor_t dx_shape, void* dx) {
  return call(__func__, [&] {
    require(*y_shape == *dy_shape && *y_shape == *dx_shape, "the tensors differ");
    const bool logarithmic = algorithm == CUDNN_SOFTMAX_LOG;
    map_channels(handle, mode, *y_shape, alpha, y, dy, beta, dx, [=](Row row, const Row& upstream) {
      double total = 0;
      for (std::size_t c = 0; c < row.size(); ++c)
        total += upstream[c] * (logarithmic ? 1 : row[c]);
      for (std::size_t c = 0; c < row.size(); ++c)
        row[c] =
            logarithmic ? upstream[c] - std::exp(row[c]) * total : row[c] * (upstream[c] - total);
      return row;
    });
  });
}
