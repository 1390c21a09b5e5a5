// A convolutional translator in the manner of Gehring et al. (2017). Both sides are stacks of gated
// convolutions. The decoder's see only earlier words, and each of its layers attends to the source.
// It keeps one width throughout, and leaves out the paper's weight normalisation.
#pragma once

#include <weft/weft.h>

#include <cmath>

namespace models {

using namespace weft;

struct ConvTranslatorConfig {
  int64_t source_vocab = 7013, target_vocab = 9001, max_positions = 128;
  int64_t width = 180, encoder_layers = 4, decoder_layers = 3;
  int64_t taps = 3;
  double dropout = 0.2;
};

/// A sum that has the variance of each of its terms. It stands in for normalisation.
inline Tensor blend(const Tensor& a, const Tensor& b) { return (a + b) * std::sqrt(0.5); }

/// Each word's embedding plus that of its position.
struct PlacedEmbedding {
  Scope s;
  ConvTranslatorConfig c;
  int64_t vocab;
  Embedding words{s / "words", vocab, c.width, 0.1};
  Tensor positions = s.param("positions", {c.max_positions, c.width}, init::normal(0.1));

  Tensor operator()(const Tensor& ids) const {
    return dropout(words(ids) + slice(positions, 0, 0, ids.size(1)), c.dropout);
  }
};

/// A convolution to twice the width, of which one half gates the other: a gated linear unit.
struct GatedConv {
  Scope s;
  ConvTranslatorConfig c;
  bool causal;
  Conv1d conv{s, c.width, 2 * c.width, c.taps};

  /// Takes and gives [batch, positions, width]; Conv1d has the positions last.
  Tensor operator()(const Tensor& x) const {
    const int64_t ahead = causal ? 0 : c.taps / 2;
    const Tensor padded = pad(transpose(dropout(x, c.dropout)), {c.taps - 1 - ahead, ahead});
    const Tensors halves = split(conv(padded), c.width, 1);
    return transpose(halves[0] * sigmoid(halves[1]));
  }
};

/// What the decoder attends to, with one head: [batch, 1, positions, width].
struct EncodedSource {
  Tensor keys, values, lengths;
};

struct ConvDecoderLayer {
  Scope s;
  ConvTranslatorConfig c;
  GatedConv conv{s / "conv", c, /*causal=*/true};
  Linear to_query{s / "to_query", c.width, c.width};
  Linear from_context{s / "from_context", c.width, c.width};

  Tensor operator()(const Tensor& x, const Tensor& embedded, const EncodedSource& source) const {
    const Tensor hidden = conv(x);
    const Tensor query = unsqueeze(blend(to_query(hidden), embedded), 1);
    const Tensor context =
        attention(query, source.keys, source.values, {.key_lengths = source.lengths, .scale = 1});
    return blend(x, blend(hidden, from_context(squeeze(context, 1))));
  }
};

struct ConvTranslator {
  Scope s;
  ConvTranslatorConfig c;
  PlacedEmbedding embed_source{s / "embed_source", c, c.source_vocab};
  PlacedEmbedding embed_target{s / "embed_target", c, c.target_vocab};
  std::vector<GatedConv> encoder =
      repeat<GatedConv>(s / "encoder", c.encoder_layers, c, /*causal=*/false);
  std::vector<ConvDecoderLayer> decoder =
      repeat<ConvDecoderLayer>(s / "decoder", c.decoder_layers, c);
  OutputLayer output{s / "output", c.width, c.target_vocab, /*tied=*/{}, /*has_bias=*/true};

  EncodedSource encode(const PaddedIds& source) const {
    // Padding is zeroed before each convolution, or it would leak into a sentence's last words.
    const Tensor padding = arange(source.ids.size(1)) >= unsqueeze(source.lengths, 1);
    const Tensor embedded = embed_source(source.ids);
    Tensor x = embedded;
    for (const GatedConv& conv : encoder)
      x = blend(x, conv(masked_fill(x, unsqueeze(padding, 2), 0)));
    return {unsqueeze(x, 1), unsqueeze(blend(x, embedded), 1), source.lengths};
  }

  /// [batch, positions] ids to [batch, positions, width]
  Tensor decode(const Tensor& ids, const EncodedSource& source) const {
    const Tensor embedded = embed_target(ids);
    Tensor x = embedded;
    for (const ConvDecoderLayer& layer : decoder) x = layer(x, embedded, source);
    return dropout(x, c.dropout);
  }

  Tensor loss(const PairBatch& batch) const {
    return output.loss(decode(batch.target, encode(batch.source)), batch.gold);
  }
};

}  // namespace models
