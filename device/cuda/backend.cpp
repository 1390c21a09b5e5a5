#include <weft/device/cuda/backend.h>
#include <weft/device/cuda/gpu.h>

namespace weft::cuda {

const Backend& backend(int index) {
  static const Backend tables{layout_kernels(),  elementwise_kernels(), reduce_kernels(),
                              matmul_kernels(),  norm_kernels(),        attention_kernels(),
                              softmax_kernels(), gold_kernels(),        loss_kernels(),
                              random_kernels(),  optimizer_kernels()};
  Gpu::at(index).activate();
  return tables;
}

}  // namespace weft::cuda
