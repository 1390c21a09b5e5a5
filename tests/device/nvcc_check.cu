// Compiled, never run: the public header and the shared formulas have to suit nvcc.
#include <weft/device/formulas/scalar.h>
#include <weft/device/kernels/optimizer.h>
#include <weft/device/kernels/random.h>
#include <weft/weft.h>

using namespace weft::scalar;

__global__ void loss_formulas(weft::Loss rule, float* x, float maximum, float total) {
  const float shifted = Gelu::value(x[threadIdx.x]) - softmax_shift(maximum);
  const float p = exp_nonpositive(shifted) * softmax_scale(total);
  const float g = smoothed_gold(1.0F, 0.1F, 0.01F);
  x[threadIdx.x] = logit_gradient(rule, p, g, coupling_term(rule, p, g)) +
                   gold_gradient(rule, p, g) +
                   score_gradient(rule, weft::Scores::Probabilities, p, g) +
                   loss_term(rule, shifted - softmax_log_total(total), g);
}

__global__ void update_formulas(weft::AdamArgs args, weft::RandomStream stream, float* x) {
  const RandomBits bits(stream.position, stream.op);
  const float uniform = unit_interval<float>(bits.block(threadIdx.x, 0).v[0]);
  AdamUpdate<float>(args, 0, 1).apply(dropped_out(x[0], uniform, 0.5F, 2.0F), x[1], x[2], x[3]);
}

weft::Tensor host_code(const weft::Tensor& x) { return weft::softmax(x * 2); }
