#include "bridge.h"

namespace bridge {
namespace {

/// The argument, or no tensor if it was left out.
Tensor optional(const Arguments& a, std::size_t i) { return i < a.size() ? a[i].tensor : Tensor(); }

template <class Layer>
Function unary(const Layer& layer) {
  return [=](const Arguments& a) { return Tensors{layer(a.at(0).tensor)}; };
}

/// Of x, lengths, h and c.
Function recurrent(const Recurrent& layer) {
  return [=](const Arguments& a) {
    const auto [y, state] = layer(a.at(0).tensor, {optional(a, 2), optional(a, 3)}, optional(a, 1));
    return state.c.defined() ? Tensors{y, state.h, state.c} : Tensors{y, state.h};
  };
}

/// Of x, the keys' lengths, and what to attend to instead of x.
Function multihead(const MultiheadAttention& layer, bool causal) {
  return [=](const Arguments& a) {
    const AttentionOptions options{causal, optional(a, 1)};
    const Tensor x = a.at(0).tensor;
    const Tensor memory = optional(a, 2);
    return Tensors{memory.defined() ? layer.attend(x, layer.project(memory), options)
                                    : layer(x, options)};
  };
}

/// With `pieces`, x goes through a cache that many positions at a time.
Function grouped(const GroupedQueryAttention& layer, double base, const Ids& pieces) {
  return [=](const Arguments& a) {
    const Tensor x = a.at(0).tensor;
    const Tensor table =
        base > 0 ? sinusoidal_positions(64, layer.depth, x.options(), base) : Tensor();
    if (pieces.empty()) return Tensors{layer(x, {table})};
    KeyValueCache cache;
    Tensors results;
    for (const Tensor& piece : split(x, pieces, 1))
      results.push_back(layer(piece, {table, &cache}));
    return Tensors{concat(results, 1)};
  };
}

/// Of a PairBatch's tensors: the loss, then the attention to the source. It leaves the thread's
/// random numbers where they were, so that Dropout layers can then give PyTorch the same masks.
Function transformer(const Scope& s, const Json& o) {
  const Transformer model{s,
                          {.vocab = o.at("vocab"),
                           .width = o.at("width"),
                           .feed_forward = o.at("feed_forward"),
                           .heads = o.at("heads"),
                           .encoder_layers = o.at("encoder_layers"),
                           .decoder_layers = o.at("decoder_layers"),
                           .post_norm = o.at("post_norm"),
                           .relative_positions = o.at("relative_positions"),
                           .dropout = o.at("dropout"),
                           .attention_dropout = o.at("attention_dropout"),
                           .activation_dropout = o.at("activation_dropout")}};
  return [=](const Arguments& a) {
    const PairBatch batch{{a.at(0).tensor, a.at(1).tensor}, a.at(2).tensor, a.at(3).tensor, 0};
    const RandomScope random = RandomScope::repeating(random_state(Device::cpu()));
    const Tensor loss = model.loss(batch, 0.1);
    const Inference inference;
    return Tensors{loss, model.source_attention(batch.source, batch.target)};
  };
}

}  // namespace

Function make_layer(const Scope& s, const Json& description) {
  const std::string name = description.at("name");
  const Ids n = description.at("sizes");
  const Json& o = description.at("options");
  const bool bias = o.value("bias", true);
  const auto activation = [&] {
    const std::map<std::string, Activation> named{{"relu", Activation::Relu},
                                                  {"gelu", Activation::Gelu},
                                                  {"gelu_tanh", Activation::GeluTanh},
                                                  {"silu", Activation::Silu},
                                                  {"tanh", Activation::Tanh}};
    return named.at(o.at("activation"));
  };
  const ConvOptions conv{o.value("stride", 1), o.value("padding", 0), o.value("dilation", 1),
                         o.value("groups", 1)};
  const RecurrentOptions stacked{o.value("num_layers", 1), bias, 0,
                                 o.value("bidirectional", false)};

  if (name == "Linear") return unary(Linear{s, n[0], n[1], {bias}});
  if (name == "LayerNorm") return unary(LayerNorm{s, n[0], o.value("eps", 1e-5)});
  if (name == "RMSNorm") return unary(RMSNorm{s, n[0], o.at("eps")});
  if (name == "Dropout") return unary(Dropout{o.at("p")});
  if (name == "Embedding") return unary(Embedding{s, n[0], n[1]});
  if (name == "Conv1d") return unary(Conv1d{s, n[0], n[1], n[2], conv, bias});
  if (name == "FeedForward") return unary(FeedForward{s, n[0], n[1], activation()});
  if (name == "GatedFeedForward") return unary(GatedFeedForward{s, n[0], n[1], activation(), bias});
  if (name == "Sequential") {
    return unary(Sequential{Linear{s / 0, n[0], n[1]}, weft::tanh, LayerNorm{s / 2, n[1]},
                            Linear{s / 3, n[1], n[2]}});
  }
  if (name == "MultiheadAttention") return multihead({s, n[0], n[1]}, o.value("causal", false));
  if (name == "GroupedQueryAttention") {
    return grouped({s, n[0], n[1], n[2], n[3], bias}, o.value("base", 0.0),
                   o.value("pieces", Ids{}));
  }
  if (name == "LSTM") return recurrent(LSTM(s, n[0], n[1], stacked));
  if (name == "GRU") return recurrent(GRU(s, n[0], n[1], stacked));
  if (name == "Transformer") return transformer(s, o);
  return example_model(s, description);
}

}  // namespace bridge
