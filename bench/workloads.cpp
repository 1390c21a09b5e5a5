#include "workloads.h"

#include <weft/weft.h>

#include <map>
#include <sstream>

#include "example_models.h"
#include "limits.h"
#include "ops.h"
#include "training_step.h"

namespace weft::bench {
namespace {

constexpr double smoothing = 0.1;

double bytes_of(const Tensor& x) { return static_cast<double>(x.numel() * size_of(x.dtype())); }

Workload softmax_of(const Shape& shape, int axis, DType dtype) {
  const Tensor x = randn(shape, {dtype});
  return {[=] { softmax(x, axis); }, 0, 2 * bytes_of(x)};
}

/// Forward and backward from the logits. `gold_bytes` is what else has to be read.
Workload loss_of(const Tensor& x, const std::function<Tensor()>& loss, double gold_bytes = 0) {
  x.require_grad();
  return {[=] { grad(loss(), {x}); }, 0, 2 * bytes_of(x) + gold_bytes};
}

Workload cross_entropy_of(const Shape& shape, int axis, DType dtype) {
  const Tensor x = randn(shape, {dtype});
  axis = shape.resolve_axis("ce", axis);
  const Tensor labels = random_ids(shape.without(axis), shape[axis]);
  return loss_of(x,
                 [=] { return cross_entropy(x, labels, {.axis = axis, .smoothing = smoothing}); });
}

Tensor wide_logits(DType dtype) { return randn({2048, 32000}, {dtype}); }
Tensor labels_for(const Tensor& x) { return random_ids({x.size(0)}, x.size(1)); }

Workload dense_gold(DType dtype) {
  const Tensor x = wide_logits(dtype);
  Tensor gold = wide_logits(dtype);
  softmax_into(gold, gold);
  return loss_of(x, [=] { return cross_entropy(x, gold); }, bytes_of(gold));
}

Workload sparse_gold(DType dtype) {
  const Tensor x = wide_logits(dtype);
  const Shape entries{x.size(0), 8};
  const SparseTensor gold =
      sparse_rows(random_ids(entries, x.size(1)), softmax(randn(entries, x.options())), x.size(1));
  return loss_of(x, [=] { return cross_entropy(x, gold); });
}

Workload plainly_written(DType dtype) {
  const Tensor x = wide_logits(dtype);
  return loss_of(x, [x, labels = labels_for(x)] { return nll_loss(log_softmax(x), labels); });
}

Workload squared(Loss rule, DType dtype) {
  const Tensor x = wide_logits(dtype);
  return loss_of(
      x, [x, rule, labels = labels_for(x)] { return softmax_loss(softmax(x), labels, rule); });
}

Workload projected_loss(int64_t rows, int64_t width, int64_t classes, DType dtype) {
  const Tensor x = randn({rows, width}, {dtype}).require_grad();
  const Tensor weight = (randn({classes, width}, {dtype}) / 16).require_grad();
  const Tensor labels = random_ids({rows}, classes);
  const auto run = [=] {
    grad(linear_cross_entropy(x, weight, labels, {.smoothing = smoothing}), {x, weight});
  };
  return {run, 6 * static_cast<double>(rows * width * classes),
          2 * (bytes_of(x) + bytes_of(weight))};
}

Workload chain(DType dtype) {
  const Tensor x = randn({16}, {dtype}).require_grad();
  const Tensor a = ones({16}, {dtype});
  return {[=] {
    Tensor y = x;
    for (int i = 0; i < 500; ++i) y = y * a + a;
    backward(sum(y));
    x.clear_grad();
  }};
}

int64_t matrix_elements(const Params& params) {
  int64_t total = 0;
  for (const auto& [name, weight] : params.named())
    total += weight.rank() == 2 ? weight.numel() : 0;
  return total;
}

Workload translation_step(std::string_view preset, double dropout, int64_t pairs, int64_t length,
                          DType dtype) {
  TranslationRecipe recipe = TranslationRecipe::preset(preset);
  TransformerConfig& config = recipe.model;
  config.dropout = dropout;
  const Params params({.dtype = dtype});
  const Transformer model{params.root(), config};
  const auto ids = [&] { return random_ids({pairs, length}, config.vocab); };
  const Tensor lengths = full({pairs}, static_cast<double>(length), {DType::I64});
  const int64_t attended =
      (config.encoder_layers + 2 * config.decoder_layers) * 2 * length * config.width;
  return training_step(
      params, recipe.optimizer(), PairBatch{{ids(), lengths}, ids(), ids(), pairs * length},
      [=](const PairBatch& batch) { return model.loss(batch, smoothing); },
      pairs * length * (matrix_elements(params) + attended));
}

// What a token's products have beyond the matrices: causal attention sees half of the keys and
// values, and a table that is only looked up takes part in none.
int64_t other_products(const Gpt& model, int64_t length) {
  return model.config.layers * length * model.config.width - model.positions.numel();
}
int64_t other_products(const NGram& model, int64_t /*length*/) {
  return -model.embed.weight.numel();
}
int64_t other_products(const LstmModel& /*model*/, int64_t /*length*/) { return 0; }

template <class Model>
Workload language_step(const decltype(Model::config)& config, int64_t rows, int64_t length,
                       DType dtype) {
  const Params params({.dtype = dtype});
  const Model model{params.root(), config};
  const auto ids = [&] { return random_ids({rows, length}, config.vocab); };
  const LanguageRecipe recipe{.lr = 1e-4};
  return training_step(
      params, recipe.optimizer(recipe.steps), TextBatch{ids(), ids(), rows * length},
      [=](const TextBatch& batch) { return model.output.loss(model(batch.ids), batch.gold); },
      rows * length * (matrix_elements(params) + other_products(model, length)));
}

constexpr GptConfig gpt_char{.vocab = 65, .context = 64, .width = 128, .layers = 4, .heads = 4};

Workload square_product(DType dtype) {
  constexpr int64_t size = 1536;
  const Tensor a = randn({size, size}, {dtype});
  return {[=] { matmul(a, a); }, 2.0 * size * size * size};
}

using Makers = std::map<std::string, Workload (*)(DType)>;

const Makers& fixed_workloads() {
  static const Makers all = {
      {"softmax-wide", [](DType as) { return softmax_of({2048, 32000}, -1, as); }},
      {"softmax-seed", [](DType as) { return softmax_of({2, 38512}, -1, as); }},
      {"softmax-short", [](DType as) { return softmax_of({16384, 18}, -1, as); }},
      {"softmax-axis0", [](DType as) { return softmax_of({512, 4095}, 0, as); }},
      {"ce-index", [](DType as) { return cross_entropy_of({2048, 32000}, -1, as); }},
      {"ce-cached", [](DType as) { return cross_entropy_of({64, 8000}, -1, as); }},
      {"ce-dense", dense_gold},
      {"ce-sparse", sparse_gold},
      {"ce-plain", plainly_written},
      {"ce-bf16", [](DType) { return cross_entropy_of({2048, 32000}, -1, DType::BF16); }},
      {"squared-error", [](DType as) { return squared(Loss::SquaredError, as); }},
      {"squared-shortcut", [](DType as) { return squared(Loss::SquaredErrorShortcut, as); }},
      {"one-hot-error", [](DType as) { return squared(Loss::OneHotError, as); }},
      {"linear-ce", [](DType as) { return projected_loss(4096, 256, 32000, as); }},
      {"linear-ce-large", [](DType as) { return projected_loss(16384, 1024, 128000, as); }},
      {"chain", chain},
      {"nmt-tiny", [](DType as) { return translation_step("tiny", 0.3, 128, 16, as); }},
      {"nmt-base", [](DType as) { return translation_step("base", 0.1, 32, 32, as); }},
      {"nmt-tiny-512", [](DType as) { return translation_step("tiny", 0.3, 512, 16, as); }},
      {"nmt-base-512", [](DType as) { return translation_step("base", 0.1, 512, 32, as); }},
      {"gpt-char", [](DType as) { return language_step<Gpt>(gpt_char, 12, 64, as); }},
      {"gpt-124m", [](DType as) { return language_step<Gpt>({}, 4, 256, as); }},
      {"gpt-124m-32", [](DType as) { return language_step<Gpt>({}, 32, 1024, as); }},
      {"fnn-lm", [](DType as) { return language_step<NGram>({}, 4, 64, as); }},
      {"lstm-lm", [](DType as) { return language_step<LstmModel>({}, 20, 35, as); }},
      {"gru-tagger", gru_tagger_step},
      {"masked-lm", masked_lm_step},
      {"conv-nmt", conv_translator_step},
      {"limit-multiply-add", [](DType) { return multiply_add_limit(); }},
      {"limit-matmul", square_product},
      {"limit-copy", [](DType) { return copy_limit(); }},
  };
  return all;
}

}  // namespace

Tensor random_ids(const Shape& shape, int64_t count) {
  return to(rand(shape, {DType::F64}) * static_cast<double>(count), DType::I64);
}

Workload make_workload(const std::string& name, DType dtype) {
  if (fixed_workloads().contains(name)) return fixed_workloads().at(name)(dtype);
  std::istringstream parts(name);
  std::string op;
  std::getline(parts, op, ':');
  Shape shape;
  char separator = 'x';
  for (int64_t size = 0; separator == 'x' && parts >> size >> separator;) shape.push_back(size);
  if (std::string layout; separator == ':' && std::isalpha(parts.peek()) != 0 && parts >> layout)
    return op_workload(op, shape, layout, dtype);
  if (int axis = 0; separator == ':' && parts >> axis && parts.eof()) {
    if (op == "softmax") return softmax_of(shape, axis, dtype);
    if (op == "ce") return cross_entropy_of(shape, axis, dtype);
  }
  throw Error("unknown workload " + name + "; there are " + workload_names());
}

std::string workload_names() {
  std::string names;
  for (const auto& [name, make] : fixed_workloads()) names.append(name).append(", ");
  return names + "softmax:SHAPE:AXIS, ce:SHAPE:AXIS and OP:SHAPE:packed|transposed|sliced";
}

}  // namespace weft::bench
