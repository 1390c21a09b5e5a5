// An LSTM language model, with dropout between its layers (Zaremba et al., 2014) and an output that
// shares the embedding's weight (Press and Wolf, 2017).
#pragma once

#include <weft/nn/layers/output.h>
#include <weft/nn/layers/recurrent.h>

namespace weft {

struct LstmModelConfig {
  int64_t vocab = 10000;
  int64_t width = 200;
  int64_t layers = 2;
  /// On the embeddings and on each layer's output.
  double dropout = 0;
};

struct LstmModel {
  using State = RecurrentState;

  Scope s;
  LstmModelConfig config;
  Embedding embed{s / "embed", config.vocab, config.width};
  LSTM lstm{
      s / "lstm", config.width, config.width, {.layers = config.layers, .dropout = config.dropout}};
  OutputLayer output{s / "output", config.width, config.vocab, embed.weight, true};

  /// The hidden states [batch, positions, width] of ids [batch, positions]. If there is a state,
  /// they continue it, and are added to it.
  Tensor operator()(const Tensor& ids, State* state = nullptr) const;
};

}  // namespace weft
