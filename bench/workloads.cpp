#include "workloads.h"

#include <weft/weft.h>

#include <memory>

#include "limits.h"

namespace weft::bench {
namespace {

constexpr double smoothing = 0.1;

Tensor random_ids(const Shape& shape, int64_t count, Device device) {
  return to(rand(shape, {DType::F64, device}) * static_cast<double>(count), DType::I64);
}

double bytes_of(const Tensor& x) { return static_cast<double>(x.numel() * size_of(x.dtype())); }

Workload softmax_of(const Shape& shape, int axis, Device device) {
  const Tensor x = randn(shape, {.device = device});
  return {[=] { softmax(x, axis); }, 0, 2 * bytes_of(x)};
}

Workload cross_entropy_of(int64_t rows, int64_t classes, Device device) {
  const Tensor x = randn({rows, classes}, {.device = device}).require_grad();
  const Tensor labels = random_ids({rows}, classes, device);
  const auto run = [=] {
    backward(cross_entropy(x, labels, {.smoothing = smoothing}));
    x.clear_grad();
  };
  return {run, 0, 2 * bytes_of(x)};
}

Workload projected_loss(Device device) {
  constexpr int64_t rows = 4096;
  constexpr int64_t width = 256;
  constexpr int64_t classes = 32000;
  const Tensor x = randn({rows, width}, {.device = device}).require_grad();
  const Tensor weight = (randn({classes, width}, {.device = device}) / 16).require_grad();
  const Tensor labels = random_ids({rows}, classes, device);
  const auto run = [=] {
    backward(linear_cross_entropy(x, weight, labels, {.smoothing = smoothing}));
    x.clear_grad();
    weight.clear_grad();
  };
  return {run, 6.0 * rows * width * classes, 2 * (bytes_of(x) + bytes_of(weight))};
}

Workload chain(Device device) {
  const Tensor x = randn({16}, {.device = device}).require_grad();
  const Tensor a = ones({16}, {.device = device});
  return {[=] {
    Tensor y = x;
    for (int i = 0; i < 500; ++i) y = y * a + a;
    backward(sum(y));
    x.clear_grad();
  }};
}

Workload translation_step(std::string_view preset, double dropout, int64_t pairs, int64_t length,
                          Device device) {
  TranslationRecipe recipe = TranslationRecipe::preset(preset);
  TransformerConfig& config = recipe.model;
  config.dropout = dropout;
  const Params params({.device = device});
  const Transformer model{params.root(), config};
  const auto optimizer = std::make_shared<AdamW>(params, recipe.optimizer());
  const auto ids = [&] { return random_ids({pairs, length}, config.vocab, device); };
  const Tensor lengths = full({pairs}, static_cast<double>(length), {DType::I64, device});
  const PairBatch batch{{ids(), lengths}, ids(), ids(), pairs * length};
  const auto run = [=] {
    backward(model.loss(batch, smoothing));
    optimizer->step();
  };

  // Each weight is one multiply-add a token forward and two backward, and so is each element of
  // the keys and values that a token attends to.
  int64_t per_token =
      (config.encoder_layers + 2 * config.decoder_layers) * 2 * length * config.width;
  for (const auto& [name, weight] : params.named())
    per_token += weight.rank() == 2 ? weight.numel() : 0;
  return {run, 6.0 * static_cast<double>(batch.tokens * per_token),
          32.0 * static_cast<double>(params.numel())};
}

Workload square_product(Device device) {
  constexpr int64_t size = 1536;
  const Tensor a = randn({size, size}, {.device = device});
  return {[=] { matmul(a, a); }, 2.0 * size * size * size};
}

}  // namespace

const std::vector<NamedWorkload>& workloads() {
  static const std::vector<NamedWorkload> all = {
      {"softmax-wide", [](Device on) { return softmax_of({2048, 32000}, -1, on); }},
      {"softmax-seed", [](Device on) { return softmax_of({2, 38512}, -1, on); }},
      {"softmax-short", [](Device on) { return softmax_of({16384, 18}, -1, on); }},
      {"softmax-axis0", [](Device on) { return softmax_of({512, 4095}, 0, on); }},
      {"ce-index", [](Device on) { return cross_entropy_of(2048, 32000, on); }},
      {"ce-cached", [](Device on) { return cross_entropy_of(64, 8000, on); }},
      {"linear-ce", projected_loss},
      {"chain", chain},
      {"nmt-tiny", [](Device on) { return translation_step("tiny", 0.3, 128, 16, on); }},
      {"nmt-base", [](Device on) { return translation_step("base", 0.1, 32, 32, on); }},
      {"limit-multiply-add", [](Device) { return multiply_add_limit(); }},
      {"limit-matmul", square_product},
      {"limit-copy", [](Device) { return copy_limit(); }},
  };
  return all;
}

}  // namespace weft::bench
