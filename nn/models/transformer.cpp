#include <weft/autograd/mode.h>
#include <weft/core/check.h>
#include <weft/nn/models/check_ids.h>
#include <weft/nn/models/transformer.h>
#include <weft/ops/join.h>
#include <weft/ops/loss.h>
#include <weft/ops/view.h>

namespace weft {
namespace {

Tensor embed_at(const Transformer& model, const Tensor& ids, int64_t first_position) {
  const TransformerConfig& config = model.config;
  check_ids("Transformer", ids);
  const int64_t end = first_position + ids.size(1);
  WEFT_CHECK(end <= config.max_positions, "Transformer: {} positions are more than its {}", end,
             config.max_positions);
  Tensor x = model.embed(ids);
  if (config.scaled_embeddings) x *= std::sqrt(static_cast<double>(config.width));
  if (model.positions.defined()) x += slice(model.positions, 0, first_position, end);
  return dropout(x, config.dropout);
}

/// x plus the block's output, with the norm before the block or after the sum.
Tensor residual(const TransformerConfig& config, const LayerNorm& norm, const Tensor& x,
                const auto& block) {
  if (config.post_norm) return norm(dropout_add(block(x), x, config.dropout));
  return dropout_add(block(norm(x)), x, config.dropout);
}

Tensor through_blocks(const DecoderLayer& layer, Tensor x, const auto& look_back,
                      const auto& look_at_source) {
  x = residual(layer.config, layer.self_norm, x, look_back);
  x = residual(layer.config, layer.cross_norm, x, look_at_source);
  return residual(layer.config, layer.feed_norm, x, layer.feed_forward);
}

/// `source_weights`, if given, has a tensor to fill for each layer.
Tensor decode(const Transformer& model, const PaddedIds& source, const Tensor& target,
              Tensor* source_weights) {
  const Tensor encoded = model.encode(source);
  Tensor x = embed_at(model, target, 0);
  for (const DecoderLayer& layer : model.decoder)
    x = layer(x, encoded, source.lengths, source_weights != nullptr ? source_weights++ : nullptr);
  return model.decoder_norm(x);
}

}  // namespace

TransformerConfig TransformerConfig::with(const Dropouts& dropouts) const {
  TransformerConfig config = *this;
  config.dropout = dropouts.residual;
  config.attention_dropout = dropouts.attention;
  config.activation_dropout = dropouts.activation;
  return config;
}

Tensor EncoderLayer::operator()(Tensor x, const Tensor& lengths) const {
  const auto look_around = [&](const Tensor& y) {
    return self_attention(y, {.key_lengths = lengths});
  };
  x = residual(config, self_norm, x, look_around);
  return residual(config, feed_norm, x, feed_forward);
}

Tensor DecoderLayer::operator()(const Tensor& x, const Tensor& source, const Tensor& source_lengths,
                                Tensor* source_weights) const {
  const auto look_back = [&](const Tensor& y) { return self_attention(y, {.causal = true}); };
  const auto look_at_source = [&](const Tensor& y) {
    const AttentionOptions unpadded{.key_lengths = source_lengths};
    const KeysValues memory = cross_attention.project(source);
    if (source_weights != nullptr) *source_weights = cross_attention.weights(y, memory, unpadded);
    return cross_attention.attend(y, memory, unpadded);
  };
  return through_blocks(*this, x, look_back, look_at_source);
}

Tensor DecoderLayer::step(const Tensor& x, Memory& memory, const SlotTable& source,
                          const SlotTable& past) const {
  const auto look_back = [&](const Tensor& y) {
    memory.past.store(past, self_attention.k_proj(y), self_attention.v_proj(y));
    return self_attention.attend(y, memory.past, past);
  };
  const auto look_at_source = [&](const Tensor& y) {
    return cross_attention.attend(y, memory.source, source);
  };
  return through_blocks(*this, x, look_back, look_at_source);
}

Sequential Transformer::final_norm(std::string_view stack) const {
  if (config.post_norm) return {};
  return {LayerNorm{s / stack / "norm", config.width}};
}

Tensor Transformer::encode(const PaddedIds& source) const {
  Tensor x = embed_at(*this, source.ids, 0);
  for (const EncoderLayer& layer : encoder) x = layer(x, source.lengths);
  return encoder_norm(x);
}

Tensor Transformer::operator()(const PaddedIds& source, const Tensor& target) const {
  return decode(*this, source, target, nullptr);
}

Tensor Transformer::loss(const PairBatch& batch, double smoothing) const {
  return linear_cross_entropy((*this)(batch.source, batch.target), embed.weight, output_bias,
                              batch.gold, {.smoothing = smoothing});
}

Tensor Transformer::source_attention(const PaddedIds& source, const Tensor& target) const {
  Tensors weights(decoder.size());
  decode(*this, source, target, weights.data());
  return stack(weights);
}

Transformer::State Transformer::start(const PaddedIds& source) const {
  const NoGrad no_grad;
  const Tensor encoded = encode(source);
  State state{{source.lengths, encoded.size(1)}, {encoded.size(0), encoded.device()}};
  for (const DecoderLayer& layer : decoder) {
    const MultiheadAttention& attention = layer.cross_attention;
    state.layers.push_back({{attention.k_proj(encoded), attention.v_proj(encoded)}});
  }
  return state;
}

Tensor Transformer::step(State& state, const Tensor& tokens) const {
  const NoGrad no_grad;
  Tensor x = embed_at(*this, reshape(tokens, {-1, 1}), state.past.positions());
  state.past.extend();
  for (std::size_t i = 0; i < decoder.size(); ++i)
    x = decoder[i].step(x, state.layers[i], state.source, state.past);
  return logits(reshape(decoder_norm(x), {-1, config.width}));
}

void Transformer::reorder(State& state, std::span<const int64_t> parents) {
  state.source.reorder(parents);
  state.past.reorder(parents);
}

}  // namespace weft
