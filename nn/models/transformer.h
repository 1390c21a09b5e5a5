// The encoder-decoder Transformer: pre-norm, with sinusoidal positions and one embedding for the
// source, the target and the output.
#pragma once

#include <weft/nn/data/batch.h>
#include <weft/nn/layers/attention.h>
#include <weft/nn/layers/positions.h>

#include <span>
#include <vector>

namespace weft {

struct TransformerConfig {
  int64_t vocab = 8000;
  int64_t width = 128;
  int64_t feed_forward = 256;
  int64_t heads = 4;
  int64_t encoder_layers = 4;
  int64_t decoder_layers = 4;
  int64_t max_positions = 1024;
  /// On the embeddings and on each block's output.
  double dropout = 0.1;
};

struct EncoderLayer {
  Scope s;
  TransformerConfig config;
  LayerNorm self_norm{s / "self_attention" / "norm", config.width};
  MultiheadAttention self_attention{s / "self_attention", config.width, config.heads};
  LayerNorm feed_norm{s / "feed_forward" / "norm", config.width};
  FeedForward feed_forward{s / "feed_forward", config.width, config.feed_forward};

  Tensor operator()(Tensor x, const Tensor& lengths) const;
};

struct DecoderLayer {
  /// What the layer attends to.
  struct Context {
    KeysValues source{};
    KeyValueCache past{};
  };

  Scope s;
  TransformerConfig config;
  LayerNorm self_norm{s / "self_attention" / "norm", config.width};
  MultiheadAttention self_attention{s / "self_attention", config.width, config.heads};
  LayerNorm cross_norm{s / "cross_attention" / "norm", config.width};
  MultiheadAttention cross_attention{s / "cross_attention", config.width, config.heads};
  LayerNorm feed_norm{s / "feed_forward" / "norm", config.width};
  FeedForward feed_forward{s / "feed_forward", config.width, config.feed_forward};

  /// Adds x's positions to the context's past.
  Tensor operator()(Tensor x, Context& context, const Tensor& source_lengths) const;
};

struct Transformer {
  /// The encoded source, and the keys and values of the target so far.
  struct State {
    std::vector<DecoderLayer::Context> layers{};
    Tensor source_lengths{};
    std::vector<int64_t> source_of_row{};
    int64_t position = 0;
  };

  Scope s;
  TransformerConfig config;
  Embedding embed{s / "embed", config.vocab, config.width};
  Tensor positions = sinusoidal_positions(config.max_positions, config.width, s.options());
  std::vector<EncoderLayer> encoder =
      repeat<EncoderLayer>(s / "encoder" / "layers", config.encoder_layers, config);
  LayerNorm encoder_norm{s / "encoder" / "norm", config.width};
  std::vector<DecoderLayer> decoder =
      repeat<DecoderLayer>(s / "decoder" / "layers", config.decoder_layers, config);
  LayerNorm decoder_norm{s / "decoder" / "norm", config.width};

  /// The mean cross-entropy of a target token.
  Tensor loss(const PairBatch& batch, double smoothing = 0) const;

  /// Runs the encoder.
  State start(const PaddedIds& source) const;
  /// The hidden states [batch, positions, width] of the next target ids [batch, positions].
  Tensor decode(State& state, const Tensor& ids) const;
  /// The logits [rows, vocab] that follow one more token [rows] in each row.
  Tensor step(State& state, const Tensor& tokens) const;
  /// Makes row i continue what row `parents[i]` was.
  static void reorder(State& state, std::span<const int64_t> parents);
};

}  // namespace weft
