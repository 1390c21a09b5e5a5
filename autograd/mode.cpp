#include <weft/autograd/mode.h>

#include <utility>

namespace weft {
namespace {

thread_local Modes current{.grad_enabled = true, .training = true};

}  // namespace

bool grad_enabled() { return current.grad_enabled; }
bool training() { return current.training; }

UseModes::UseModes(Modes modes) : outer_(std::exchange(current, modes)) {}
UseModes::~UseModes() { current = outer_; }

}  // namespace weft
