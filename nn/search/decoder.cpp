#include <weft/core/check.h>
#include <weft/nn/search/decoder.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/softmax.h>
#include <weft/ops/view.h>

namespace weft {

Tensor mean_prediction(const Tensors& logits) {
  WEFT_CHECK(!logits.empty(), "an ensemble needs at least one member");
  if (logits.size() == 1) return logits[0];
  Tensor total;
  for (const Tensor& each : logits) {
    WEFT_CHECK(each.shape() == logits[0].shape(), "an ensemble's members give logits {} and {}",
               logits[0].shape(), each.shape());
    const Tensor probabilities = softmax(to(each, compute_dtype(each.dtype())));
    total = total.defined() ? total + probabilities : probabilities;
  }
  // The least that can be told from 0 keeps a forced token's score finite.
  return log(total + std::numeric_limits<float>::min());
}

}  // namespace weft
