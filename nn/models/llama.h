// Llama (Touvron et al., 2023): a pre-norm decoder with RMS norms, rotary positions, grouped-query
// attention and gated feed-forward layers. The names are those of Hugging Face's files.
#pragma once

#include <weft/nn/layers/attention.h>
#include <weft/nn/layers/output.h>
#include <weft/nn/layers/positions.h>

#include <vector>

namespace weft {

struct LlamaConfig {
  int64_t vocab = 8000;
  /// The most positions in a sequence.
  int64_t context = 256;
  int64_t width = 256;
  int64_t layers = 4;
  int64_t heads = 8;
  int64_t key_value_heads = 4;
  /// Of a head; 0 for the width over the heads.
  int64_t depth = 0;
  int64_t feed_forward = 704;
  Activation activation = Activation::Silu;
  double epsilon = 1e-6;
  double rotary_base = 1e4;
  WaveStretch rotary_stretch{};
  bool attention_bias = false, feed_forward_bias = false;
  /// Whether the output shares the embedding's weight.
  bool tied = true;
  /// On the embeddings and on each block's output.
  double dropout = 0;

  int64_t head_depth() const { return depth > 0 ? depth : width / std::max<int64_t>(heads, 1); }
};

struct LlamaBlock {
  Scope s;
  LlamaConfig config;
  RMSNorm attention_norm{s / "input_layernorm", config.width, config.epsilon};
  GroupedQueryAttention attention{s / "self_attn",     config.width,
                                  config.heads,        config.key_value_heads,
                                  config.head_depth(), config.attention_bias};
  RMSNorm feed_norm{s / "post_attention_layernorm", config.width, config.epsilon};
  GatedFeedForward feed_forward{s / "mlp", config.width, config.feed_forward, config.activation,
                                config.feed_forward_bias};

  Tensor operator()(Tensor x, const SelfAttentionOptions& options) const;
};

struct Llama {
  using State = DecoderPast;

  Scope s;
  LlamaConfig config;
  Embedding embed{s / "model" / "embed_tokens", config.vocab, config.width, 0.02};
  Tensor rotary_table = sinusoidal_positions(config.context, config.head_depth(),
                                             {compute_dtype(s.options().dtype), s.options().device},
                                             config.rotary_base, config.rotary_stretch);
  std::vector<LlamaBlock> blocks =
      repeat<LlamaBlock>(s / "model" / "layers", config.layers, config);
  RMSNorm norm{s / "model" / "norm", config.width, config.epsilon};
  OutputLayer output{s / "lm_head", config.width, config.vocab,
                     config.tied ? embed.weight : Tensor()};

  /// The hidden states [batch, positions, width] of ids [batch, positions]. If there is a state,
  /// they continue it, and are added to it.
  Tensor operator()(const Tensor& ids, State* state = nullptr) const;
};

}  // namespace weft
