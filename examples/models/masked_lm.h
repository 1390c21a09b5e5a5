// A masked language model in the style of BERT (Devlin et al., 2019). Some of a text's tokens are
// hidden, and a Transformer encoder, which sees to both sides, learns to tell what they were.
// Its blocks normalise after each sum, and its output layer shares the embedding's weights.
#pragma once

#include <weft/weft.h>

namespace models {

using namespace weft;

struct MaskedBatch {
  PaddedIds text;  ///< in which the tokens to predict are already hidden
  Tensor places;   ///< [predictions]: where those are, as row * positions + position
  Tensor gold;     ///< [predictions]: what they were

  std::array<Tensor*, 4> tensors() { return {&text.ids, &text.lengths, &places, &gold}; }
};

struct MaskedLmConfig {
  int64_t vocab = 12007, max_positions = 128;
  int64_t width = 216, heads = 6, feed_forward = 600, layers = 3;
  double dropout = 0.1;
};

struct PostNormBlock {
  Scope s;
  MaskedLmConfig c;
  MultiheadAttention attend{s / "attend", c.width, c.heads};
  LayerNorm attend_norm{s / "attend_norm", c.width};
  FeedForward feed{s / "feed", c.width, c.feed_forward, Activation::Gelu};
  LayerNorm feed_norm{s / "feed_norm", c.width};

  Tensor operator()(Tensor x, const Tensor& lengths) const {
    x = attend_norm(x + dropout(attend(x, {.key_lengths = lengths}), c.dropout));
    return feed_norm(x + dropout(feed(x), c.dropout));
  }
};

struct MaskedLm {
  Scope s;
  MaskedLmConfig c;
  Embedding embed{s / "embed", c.vocab, c.width, 0.02};
  Tensor positions = s.param("positions", {c.max_positions, c.width}, init::normal(0.02));
  LayerNorm embed_norm{s / "embed_norm", c.width};
  std::vector<PostNormBlock> blocks = repeat<PostNormBlock>(s / "blocks", c.layers, c);
  Linear head{s / "head", c.width, c.width, {.activation = Activation::Gelu}};
  LayerNorm head_norm{s / "head_norm", c.width};
  OutputLayer output{s / "output", c.width, c.vocab, embed.weight, /*has_bias=*/true};

  /// [rows, positions, width]
  Tensor encode(const PaddedIds& text) const {
    Tensor x = embed(text.ids) + slice(positions, 0, 0, text.ids.size(1));
    x = dropout(embed_norm(x), c.dropout);
    for (const PostNormBlock& block : blocks) x = block(x, text.lengths);
    return x;
  }

  /// Only the hidden tokens' states go on to the output layer, which is the widest by far.
  Tensor loss(const MaskedBatch& batch) const {
    const Tensor states = index_select(flatten(encode(batch.text), 0, 1), 0, batch.places);
    return output.loss(head_norm(head(states)), batch.gold);
  }
};

}  // namespace models
