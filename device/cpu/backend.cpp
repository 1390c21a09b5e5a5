#include <weft/device/cpu/backend.h>
#include <weft/device/cpu/isa.h>

namespace weft::cpu {

const Backend& backend() {
  static const Backend tables = [] {
    active_isa();  // settles which instruction set the tables are taken from
    return Backend{layout_kernels(), elementwise_kernels(), reduce_kernels(),   matmul_kernels(),
                   norm_kernels(),   attention_kernels(),   softmax_kernels(),  gold_kernels(),
                   loss_kernels(),   random_kernels(),      optimizer_kernels()};
  }();
  return tables;
}

}  // namespace weft::cpu
