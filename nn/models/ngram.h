// The feed-forward n-gram model (Bengio et al., 2003): one tanh layer over the last few tokens.
#pragma once

#include <weft/nn/layers/output.h>

namespace weft {

struct NGramConfig {
  int64_t vocab = 10000;
  /// How many tokens a prediction sees: n - 1.
  int64_t history = 4;
  /// Of a token's embedding.
  int64_t width = 128;
  int64_t feed_forward = 256;
  /// On the embeddings and on the hidden layer.
  double dropout = 0;
};

struct NGram {
  /// The embeddings [batch, history - 1, width] of the last tokens. Undefined means zeros.
  struct State {
    Tensor recent{};
  };

  Scope s;
  NGramConfig config;
  Embedding embed{s / "embed", config.vocab, config.width};
  Linear hidden{s / "hidden",
                config.history * config.width,
                config.feed_forward,
                {.activation = Activation::Tanh}};
  OutputLayer output{
      .s = s / "output", .width = config.feed_forward, .vocab = config.vocab, .has_bias = true};

  /// The hidden states [batch, positions, feed_forward] of ids [batch, positions]. If there is a
  /// state, they continue it, and are added to it.
  Tensor operator()(const Tensor& ids, State* state = nullptr) const;
};

}  // namespace weft
