#include <weft/autograd/gradient_sum.h>
#include <weft/device/launch.h>

namespace weft {

void accumulate_gradient(Tensor& sum, Tensor gradient, bool may_stay_narrow) {
  if (!sum.defined()) {
    sum = std::move(gradient);
    return;
  }
  if (!may_stay_narrow || sum.dtype() != gradient.dtype()) {
    for (Tensor* term : {&sum, &gradient})
      *term = launch::converted(*term, compute_dtype(term->dtype()));
  }
  Tensor total = sum.is_own_block()        ? sum
                 : gradient.is_own_block() ? gradient
                                           : empty(sum.shape(), sum.options());
  launch::add(total, sum, gradient);
  sum = std::move(total);
}

Tensor ResultGradient::total() const {
  Tensor sum = dense;
  for (const DeferredGradient& part : deferred) {
    Tensor written = empty(shape, options);
    part.write({written.mutable_bytes()});
    accumulate_gradient(sum, std::move(written));
  }
  return sum;
}

}  // namespace weft
