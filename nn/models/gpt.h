// GPT-2 (Radford et al., 2019): a pre-norm decoder with learned positions. The names are those of
// Hugging Face's files, which hold each block's matrices transposed.
#pragma once

#include <weft/nn/layers/attention.h>
#include <weft/nn/layers/output.h>

#include <vector>

namespace weft {

/// The defaults are GPT-2's smallest size, of 124 million parameters.
struct GptConfig {
  int64_t vocab = 50257;
  /// The most positions in a sequence.
  int64_t context = 1024;
  int64_t width = 768;
  int64_t layers = 12;
  int64_t heads = 12;
  /// 0 for four times the width.
  int64_t feed_forward = 0;
  Activation activation = Activation::GeluTanh;
  double epsilon = 1e-5;
  bool bias = true;
  /// Whether the output shares the embedding's weight.
  bool tied = true;
  /// On the embeddings and on each block's output.
  double dropout = 0;
};

struct GptBlock {
  Scope s;
  GptConfig config;
  int64_t hidden = config.feed_forward > 0 ? config.feed_forward : 4 * config.width;
  LayerNorm attention_norm{s / "ln_1", config.width, config.epsilon, config.bias};
  Linear attention_in{s / "attn" / "c_attn", config.width, 3 * config.width, {config.bias}};
  Linear attention_out{s / "attn" / "c_proj", config.width, config.width, {config.bias}};
  LayerNorm feed_norm{s / "ln_2", config.width, config.epsilon, config.bias};
  Linear up{s / "mlp" / "c_fc", config.width, hidden, {config.bias, config.activation}};
  Linear down{s / "mlp" / "c_proj", hidden, config.width, {config.bias}};

  /// If there is a past, x continues it, and is added to it.
  Tensor operator()(Tensor x, KeyValueCache* past) const;
};

struct Gpt {
  using State = DecoderPast;

  Scope s;
  GptConfig config;
  Embedding embed{s / "transformer" / "wte", config.vocab, config.width, 0.02};
  Tensor positions =
      s.param("transformer.wpe.weight", {config.context, config.width}, init::normal(0.02));
  std::vector<GptBlock> blocks = repeat<GptBlock>(s / "transformer" / "h", config.layers, config);
  LayerNorm norm{s / "transformer" / "ln_f", config.width, config.epsilon, config.bias};
  OutputLayer output{s / "lm_head", config.width, config.vocab,
                     config.tied ? embed.weight : Tensor()};

  /// The hidden states [batch, positions, width] of ids [batch, positions]. If there is a state,
  /// they continue it, and are added to it.
  Tensor operator()(const Tensor& ids, State* state = nullptr) const;
};

}  // namespace weft
