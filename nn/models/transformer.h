// The encoder-decoder Transformer, with one embedding for the source, the target and the output.
#pragma once

#include <weft/nn/data/batch.h>
#include <weft/nn/layers/attention.h>
#include <weft/nn/layers/positions.h>

#include <span>
#include <vector>

namespace weft {

/// A TransformerConfig's three probabilities, which can change between one training and the next.
struct Dropouts {
  double residual = 0, attention = 0, activation = 0;
};

struct TransformerConfig {
  int64_t vocab = 8000;
  int64_t width = 128;
  int64_t feed_forward = 256;
  int64_t heads = 4;
  int64_t encoder_layers = 4;
  int64_t decoder_layers = 4;
  int64_t max_positions = 1024;
  /// A norm after each residual sum, as Vaswani et al. (2017) have it, in place of one before each
  /// block and one at the end of each stack.
  bool post_norm = false;
  /// The reach of RelativePositions in every self-attention, in place of sinusoids; 0 for those.
  int64_t relative_positions = 0;
  /// Of the feed-forward blocks.
  Activation activation = Activation::Relu;
  /// Whether embeddings are multiplied by the square root of the width.
  bool scaled_embeddings = true;
  /// Whether the logits have a bias.
  bool output_bias = false;
  /// On the embeddings and on each block's output.
  double dropout = 0.1;
  /// On every attention's weights.
  double attention_dropout = 0;
  /// On the feed-forward blocks' hidden values.
  double activation_dropout = 0;

  Dropouts dropouts() const { return {dropout, attention_dropout, activation_dropout}; }
  TransformerConfig with(const Dropouts& dropouts) const;
};

struct EncoderLayer {
  Scope s;
  TransformerConfig config;
  LayerNorm self_norm{s / "self_attention" / "norm", config.width};
  MultiheadAttention self_attention{s / "self_attention", config.width, config.heads,
                                    config.attention_dropout, config.relative_positions};
  LayerNorm feed_norm{s / "feed_forward" / "norm", config.width};
  FeedForward feed_forward{s / "feed_forward", config.width, config.feed_forward, config.activation,
                           config.activation_dropout};

  Tensor operator()(Tensor x, const Tensor& lengths) const;
};

struct DecoderLayer {
  /// What the layer attends to in a search.
  struct Memory {
    SlotCache source, past{};
  };

  Scope s;
  TransformerConfig config;
  LayerNorm self_norm{s / "self_attention" / "norm", config.width};
  MultiheadAttention self_attention{s / "self_attention", config.width, config.heads,
                                    config.attention_dropout, config.relative_positions};
  LayerNorm cross_norm{s / "cross_attention" / "norm", config.width};
  MultiheadAttention cross_attention{s / "cross_attention", config.width, config.heads,
                                     config.attention_dropout};
  LayerNorm feed_norm{s / "feed_forward" / "norm", config.width};
  FeedForward feed_forward{s / "feed_forward", config.width, config.feed_forward, config.activation,
                           config.activation_dropout};

  /// `source_weights`, if given, gets the weights of the attention to the source.
  Tensor operator()(const Tensor& x, const Tensor& source, const Tensor& source_lengths,
                    Tensor* source_weights = nullptr) const;
  /// For one more position [rows, 1, width], which it adds to the past.
  Tensor step(const Tensor& x, Memory& memory, const SlotTable& source,
              const SlotTable& past) const;
};

struct Transformer {
  /// The encoded source, and the keys and values of the target so far.
  struct State {
    SlotTable source, past;
    std::vector<DecoderLayer::Memory> layers{};
  };

  Scope s;
  TransformerConfig config;
  Embedding embed{s / "embed", config.vocab, config.width};
  Tensor positions = config.relative_positions > 0
                         ? Tensor()
                         : sinusoidal_positions(config.max_positions, config.width, s.options());
  std::vector<EncoderLayer> encoder =
      repeat<EncoderLayer>(s / "encoder" / "layers", config.encoder_layers, config);
  Sequential encoder_norm = final_norm("encoder");
  std::vector<DecoderLayer> decoder =
      repeat<DecoderLayer>(s / "decoder" / "layers", config.decoder_layers, config);
  Sequential decoder_norm = final_norm("decoder");
  Tensor output_bias =
      config.output_bias ? s.param("output.bias", {config.vocab}, init::zeros) : Tensor();

  /// The encoder's output [batch, positions, width].
  Tensor encode(const PaddedIds& source) const;
  /// The decoder's output [batch, positions, width] for its inputs `target` [batch, positions].
  Tensor operator()(const PaddedIds& source, const Tensor& target) const;
  /// [..., vocab] from the decoder's output.
  Tensor logits(const Tensor& hidden) const { return linear(hidden, embed.weight, output_bias); }
  /// The mean cross-entropy of a target token.
  Tensor loss(const PairBatch& batch, double smoothing = 0) const;
  /// [layers, batch, heads, target positions, source positions]: where the decoder looks from each
  /// of its inputs `target` [batch, positions].
  Tensor source_attention(const PaddedIds& source, const Tensor& target) const;

  /// Runs the encoder. This and the next two are for searches, and have no gradient.
  State start(const PaddedIds& source) const;
  /// The logits [rows, vocab] that follow one more token [rows] in each row.
  Tensor step(State& state, const Tensor& tokens) const;
  /// Makes row i continue what row `parents[i]` was.
  static void reorder(State& state, std::span<const int64_t> parents);

 private:
  Sequential final_norm(std::string_view stack) const;
};

}  // namespace weft
