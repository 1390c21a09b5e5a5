// Modules are plain aggregates: a scope, sizes, and members made from those. Names, layouts and
// first values are PyTorch's.
#pragma once

#include <weft/nn/params/params.h>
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
  Tensor weight = s.param("weight", {out, in}, init::uniform(init::fan_scale(in)));
  Tensor bias =
      options.bias ? s.param("bias", {out}, init::uniform(init::fan_scale(in))) : Tensor();

  Tensor operator()(const Tensor& x) const { return linear(x, weight, bias, options.activation); }
};

struct LayerNorm {
  Scope s;
  int64_t width;
  double epsilon = 1e-5;
  Tensor weight = s.param("weight", {width}, init::ones);
  Tensor bias = s.param("bias", {width}, init::zeros);

  Tensor operator()(const Tensor& x) const { return layer_norm(x, weight, bias, epsilon); }
};

struct Embedding {
  Scope s;
  int64_t rows, width;
  /// Of the first values. Unlike PyTorch's 1, this keeps the logits of a tied output near 1.
  double deviation = init::fan_scale(width);
  Tensor weight = s.param("weight", {rows, width}, init::normal(deviation));

  Tensor operator()(const Tensor& ids) const { return embedding(ids, weight); }
};

struct FeedForward {
  Scope s;
  int64_t width, hidden;
  Activation activation = Activation::Relu;
  Linear up{s / "up", width, hidden, {.activation = activation}};
  Linear down{s / "down", hidden, width};

  Tensor operator()(const Tensor& x) const { return down(up(x)); }
};

}  // namespace weft
