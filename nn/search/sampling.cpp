#include <weft/autograd/xlink.h>
#include <weft/core/check.h>
#include <weft/nn/search/sampling.h>
#include <weft/ops/choice.h>
#include <weft/ops/elementwise.h>
#include <weft/ops/index.h>
#include <weft/ops/order.h>
#include <weft/ops/random.h>
#include <weft/ops/reduce.h>
#include <weft/ops/softmax.h>
#include <weft/ops/view.h>

#include <algorithm>
#include <cmath>

namespace weft {

void check_sampling_options(const SamplingOptions& options) {
  const auto [temperature, top_k, top_p] = options;
  WEFT_CHECK(std::isfinite(temperature) && temperature >= 0,
             "sample: the temperature must be 0 or more, not {}", temperature);
  WEFT_CHECK(top_k >= 0, "sample: top-k must be 0 or more, not {}", top_k);
  WEFT_CHECK(top_p > 0 && top_p <= 1, "sample: top-p must be above 0 and at most 1, not {}", top_p);
}

Tensor sample(const Tensor& logits, const SamplingOptions& options) {
  check_sampling_options(options);
  const auto [temperature, top_k, top_p] = options;
  if (temperature == 0) return argmax(logits, -1);

  const auto chances_of = [&](const Tensor& scores) {
    return softmax(to(detach(scores), DType::F64) / options.temperature);
  };
  if (top_k == 0 && top_p == 1) return squeeze(multinomial(chances_of(logits)), -1);
  const int64_t vocab = logits.size(-1);
  const Ranked best = topk(logits, top_k > 0 ? std::min(top_k, vocab) : vocab);
  const Tensor chances = chances_of(best.values);
  const Tensor likelier = cumsum(chances, -1) - chances;
  return squeeze(gather(best.indices, -1, multinomial(where(likelier < top_p, chances, 0))), -1);
}

}  // namespace weft
