#include <cudnn.h>
#include <weft/core/check.h>
#include <weft/device/cuda/cudnn.h>
#include <weft/device/cuda/gpu.h>
#include <weft/device/cuda/libraries.h>

#include <map>
#include <memory>

#define WEFT_CUDNN(function, ...) check(WEFT_FROM(Cudnn, function)(__VA_ARGS__), #function)

namespace weft::cuda {
namespace {

constexpr float zero = 0;
constexpr float one = 1;

void check(cudnnStatus_t status, const char* call) {
  WEFT_CHECK(status == CUDNN_STATUS_SUCCESS, "{} failed: {}", call,
             WEFT_FROM(Cudnn, cudnnGetErrorString)(status));
}

/// With the classes as its channels.
std::shared_ptr<cudnnTensorStruct> describe(const RowLayout& layout) {
  cudnnTensorDescriptor_t tensor = nullptr;
  WEFT_CUDNN(cudnnCreateTensorDescriptor, &tensor);
  std::shared_ptr<cudnnTensorStruct> owned(tensor, WEFT_FROM(Cudnn, cudnnDestroyTensorDescriptor));
  WEFT_CUDNN(cudnnSetTensor4dDescriptor, tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT,
             static_cast<int>(layout.outer), static_cast<int>(layout.classes),
             static_cast<int>(layout.inner), 1);
  return owned;
}

cudnnSoftmaxAlgorithm_t algorithm(bool logarithmic) {
  return logarithmic ? CUDNN_SOFTMAX_LOG : CUDNN_SOFTMAX_ACCURATE;
}

}  // namespace

void with_cudnn(const std::function<void(cudnnContext*)>& work) {
  static std::mutex mutex;
  static auto* handles = new std::map<int, cudnnHandle_t>;  // destroying one waits for the GPU
  const std::scoped_lock lock(mutex);
  Gpu& gpu = Gpu::active();
  const OnDevice on(gpu.index());
  const AllowSetUp allow;
  cudnnHandle_t& handle = (*handles)[gpu.index()];
  if (handle == nullptr) WEFT_CUDNN(cudnnCreate, &handle);
  WEFT_CUDNN(cudnnSetStream, handle, gpu.stream());
  work(handle);
}

void cudnn_softmax(const SoftmaxArgs& args) {
  const auto rows = describe(args.layout);
  with_cudnn([&](cudnnHandle_t handle) {
    WEFT_CUDNN(cudnnSoftmaxForward, handle, algorithm(args.kind == Normalization::LogSoftmax),
               CUDNN_SOFTMAX_MODE_CHANNEL, &one, rows.get(), args.x, &zero, rows.get(), args.y);
  });
}

void cudnn_softmax_backward(const SoftmaxBackwardArgs& args) {
  const auto rows = describe(args.layout);
  with_cudnn([&](cudnnHandle_t handle) {
    WEFT_CUDNN(cudnnSoftmaxBackward, handle, algorithm(args.logarithmic),
               CUDNN_SOFTMAX_MODE_CHANNEL, &one, rows.get(), args.y, rows.get(), args.dy,
               args.dx.accumulate ? &one : &zero, rows.get(), args.dx.data);
  });
}

}  // namespace weft::cuda
