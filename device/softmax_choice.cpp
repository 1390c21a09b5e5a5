#include <weft/device/softmax_choice.h>

#include <atomic>

namespace weft {
namespace {

std::atomic<SoftmaxImplementation> chosen = SoftmaxImplementation::Weft;

}  // namespace

void set_softmax_implementation(SoftmaxImplementation implementation) { chosen = implementation; }
SoftmaxImplementation softmax_implementation() { return chosen; }

}  // namespace weft
