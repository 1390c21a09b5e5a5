// Modules are plain aggregates: a scope, sizes, and members made from those. Names, layouts and
// first values are PyTorch's.
#pragma once

#include <weft/nn/params/params.h>
#include <weft/ops/conv.h>
#include <weft/ops/index.h>
#include <weft/ops/matmul.h>
#include <weft/ops/norm.h>

namespace weft {

struct LinearOptions {
  bool bias = true;
  Activation activation = Activation::None;
};

struct Linear {
  Scope s;
  int64_t in, out;
  LinearOptions options{};
  Tensor weight = s.matrix("weight", {out, in}, init::uniform(init::fan_scale(in)));
  Tensor bias =
      options.bias ? s.param("bias", {out}, init::uniform(init::fan_scale(in))) : Tensor();

  Tensor operator()(const Tensor& x) const { return linear(x, weight, bias, options.activation); }
};

struct LayerNorm {
  Scope s;
  int64_t width;
  double epsilon = 1e-5;
  bool has_bias = true;
  Tensor weight = s.param("weight", {width}, init::ones);
  Tensor bias = has_bias ? s.param("bias", {width}, init::zeros) : Tensor();

  Tensor operator()(const Tensor& x) const { return layer_norm(x, weight, bias, epsilon); }
};

struct RMSNorm {
  Scope s;
  int64_t width;
  double epsilon = 1e-6;
  Tensor weight = s.param("weight", {width}, init::ones);

  Tensor operator()(const Tensor& x) const { return rms_norm(x, weight, epsilon); }
};

/// On [batch, channels, positions].
struct Conv1d {
  Scope s;
  int64_t in, out, taps;
  ConvOptions options{};
  bool has_bias = true;
  int64_t in_per_group = in / std::max<int64_t>(options.groups, 1);
  Tensor weight = s.param("weight", {out, in_per_group, taps},
                          init::uniform(init::fan_scale(in_per_group* taps)));
  Tensor bias = has_bias
                    ? s.param("bias", {out}, init::uniform(init::fan_scale(in_per_group* taps)))
                    : Tensor();

  Tensor operator()(const Tensor& x) const { return conv1d(x, weight, bias, options); }
};

struct Dropout {
  double probability = 0.5;

  Tensor operator()(const Tensor& x) const { return dropout(x, probability); }
};

struct Embedding {
  Scope s;
  int64_t rows, width;
  /// Of the first values. Unlike PyTorch's 1, this keeps the logits of a tied output near 1.
  double deviation = init::fan_scale(width);
  Tensor weight = s.matrix("weight", {rows, width}, init::normal(deviation));

  Tensor operator()(const Tensor& ids) const { return embedding(ids, weight); }
};

struct FeedForward {
  Scope s;
  int64_t width, hidden;
  Activation activation = Activation::Relu;
  /// After the activation.
  double hidden_dropout = 0;
  Linear up{s / "up", width, hidden, {.activation = activation}};
  Linear down{s / "down", hidden, width};

  Tensor operator()(const Tensor& x) const { return down(dropout(up(x), hidden_dropout)); }
};

/// Llama's, with its names: SwiGLU by default, and GeGLU with Gelu.
struct GatedFeedForward {
  Scope s;
  int64_t width, hidden;
  Activation activation = Activation::Silu;
  bool bias = false;
  Linear gate_proj{s / "gate_proj", width, hidden, {bias, activation}};
  Linear up_proj{s / "up_proj", width, hidden, {bias}};
  Linear down_proj{s / "down_proj", hidden, width, {bias}};

  Tensor operator()(const Tensor& x) const { return down_proj(gate_proj(x) * up_proj(x)); }
};

/// Layers or functions, one after another: Sequential{Linear{s / 0, 8, 32}, relu, Linear{s / 2, 32,
/// 8}}.
struct Sequential {
  using Layer = std::function<Tensor(const Tensor&)>;

  Sequential(std::initializer_list<Layer> list = {}) : layers(list) {}

  Tensor operator()(Tensor x) const {
    for (const Layer& layer : layers) x = layer(x);
    return x;
  }

  std::vector<Layer> layers;
};

}  // namespace weft
