#include <weft/device/kernels/softmax.h>
#include <weft/device/softmax_choice.h>

#include <atomic>

namespace weft {
namespace {

std::atomic<SoftmaxImplementation> chosen = SoftmaxImplementation::Weft;

}  // namespace

void set_softmax_implementation(SoftmaxImplementation implementation) { chosen = implementation; }
SoftmaxImplementation softmax_implementation() { return chosen; }

bool goes_to_vendor(DType dtype, const RowLayout& layout) {
  const int64_t count = layout.rows() * layout.classes;
  return softmax_implementation() == SoftmaxImplementation::Vendor && dtype == DType::F32 &&
         count > 0 && count <= INT32_MAX;
}

}  // namespace weft
