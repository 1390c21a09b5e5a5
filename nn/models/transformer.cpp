#include <weft/core/check.h>
#include <weft/nn/models/transformer.h>
#include <weft/ops/join.h>
#include <weft/ops/loss.h>
#include <weft/ops/view.h>

#include <numeric>

namespace weft {
namespace {

Tensor embed_at(const Transformer& model, const Tensor& ids, int64_t first_position) {
  const TransformerConfig& config = model.config;
  WEFT_CHECK(ids.rank() == 2, "Transformer: ids must be [batch, positions], not {}", ids.shape());
  const int64_t end = first_position + ids.size(1);
  WEFT_CHECK(end <= config.max_positions, "Transformer: {} positions are more than its {}", end,
             config.max_positions);
  Tensor x = model.embed(ids) * std::sqrt(static_cast<double>(config.width));
  if (model.positions.defined()) x += slice(model.positions, 0, first_position, end);
  return dropout(x, config.dropout);
}

/// x plus the block's output, with the norm before the block or after the sum.
Tensor residual(const TransformerConfig& config, const LayerNorm& norm, const Tensor& x,
                const auto& block) {
  if (config.post_norm) return norm(dropout_add(block(x), x, config.dropout));
  return dropout_add(block(norm(x)), x, config.dropout);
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

Tensor DecoderLayer::operator()(Tensor x, Context& context, const Tensor& source_lengths) const {
  const auto look_back = [&](const Tensor& y) {
    const KeysValues& past = context.past.append(self_attention.project(y));
    return self_attention.attend(y, past, {.causal = true});
  };
  const auto look_at_source = [&](const Tensor& y) {
    const AttentionOptions unpadded{.key_lengths = source_lengths};
    if (context.source_weights != nullptr)
      *context.source_weights = cross_attention.weights(y, context.source, unpadded);
    return cross_attention.attend(y, context.source, unpadded);
  };
  x = residual(config, self_norm, x, look_back);
  x = residual(config, cross_norm, x, look_at_source);
  return residual(config, feed_norm, x, feed_forward);
}

Sequential Transformer::final_norm(std::string_view stack) const {
  if (config.post_norm) return {};
  return {LayerNorm{s / stack / "norm", config.width}};
}

Tensor Transformer::loss(const PairBatch& batch, double smoothing) const {
  State state = start(batch.source);
  return linear_cross_entropy(decode(state, batch.target), embed.weight, batch.gold,
                              {.smoothing = smoothing});
}

Tensor Transformer::source_attention(const PaddedIds& source, const Tensor& target) const {
  State state = start(source);
  Tensors weights(decoder.size());
  for (std::size_t i = 0; i < decoder.size(); ++i) state.layers[i].source_weights = &weights[i];
  decode(state, target);
  return stack(weights);
}

Transformer::State Transformer::start(const PaddedIds& source) const {
  Tensor x = embed_at(*this, source.ids, 0);
  for (const EncoderLayer& layer : encoder) x = layer(x, source.lengths);
  x = encoder_norm(x);

  State state{.source_lengths = source.lengths, .source_of_row = std::vector<int64_t>(x.size(0))};
  std::iota(state.source_of_row.begin(), state.source_of_row.end(), 0);
  for (const DecoderLayer& layer : decoder) {
    state.layers.push_back({.source = layer.cross_attention.project(x)});
  }
  return state;
}

Tensor Transformer::decode(State& state, const Tensor& ids) const {
  Tensor x = embed_at(*this, ids, state.position);
  state.position += ids.size(1);
  for (std::size_t i = 0; i < decoder.size(); ++i) {
    x = decoder[i](x, state.layers[i], state.source_lengths);
  }
  return decoder_norm(x);
}

Tensor Transformer::step(State& state, const Tensor& tokens) const {
  const Tensor hidden = decode(state, reshape(tokens, {-1, 1}));
  return linear(reshape(hidden, {-1, config.width}), embed.weight);
}

void Transformer::reorder(State& state, std::span<const int64_t> parents) {
  std::vector<int64_t> source_of_row;
  for (const int64_t parent : parents) source_of_row.push_back(state.source_of_row.at(parent));
  // Hypotheses mostly change places within a sentence, where their sources are all the same.
  const bool sources_move = source_of_row != state.source_of_row;
  state.source_of_row = std::move(source_of_row);

  const Tensor rows = from_values<int64_t>({parents.begin(), parents.end()}, {std::ssize(parents)},
                                           state.source_lengths.device());
  if (sources_move) state.source_lengths = index_select(state.source_lengths, 0, rows);
  for (DecoderLayer::Context& layer : state.layers) {
    if (sources_move) layer.source = layer.source.selected(rows);
    layer.past.reorder(rows);
  }
}

}  // namespace weft
