#include <weft/autograd/mode.h>

#include <utility>

namespace weft {
namespace {

thread_local bool is_grad_enabled = true;
thread_local bool is_training = true;

}  // namespace

bool grad_enabled() { return is_grad_enabled; }
bool training() { return is_training; }

NoGrad::NoGrad() : was_enabled_(std::exchange(is_grad_enabled, false)) {}
NoGrad::~NoGrad() { is_grad_enabled = was_enabled_; }

Inference::Inference() : was_training_(std::exchange(is_training, false)) {}
Inference::~Inference() { is_training = was_training_; }

}  // namespace weft
