// Compiled, never run: the public header has to suit users' own CUDA files.
#include <weft/weft.h>

#include <cuda/std/cmath>

using namespace weft;

__global__ void negate_all(float* x) { x[threadIdx.x] = -cuda::std::fabs(x[threadIdx.x]); }

Tensor with_own_kernel(const Tensor& x) {
  auto* stream = static_cast<cudaStream_t>(Stream::current(x.device()).native_handle());
  negate_all<<<1, x.numel(), 0, stream>>>(x.mutable_data<float>());
  return softmax(x * 2);
}
